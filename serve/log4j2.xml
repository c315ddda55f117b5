<?xml version="1.0" encoding="UTF-8"?>
<!-- TorchServe's own settings log each URL, and Java exceptions that quote the request's body. -->
<Configuration>
  <Properties>
    <Property name="folder">${env:LOG_LOCATION:-logs}</Property>
    <Property name="line">%d{ISO8601} [%-5p] %c{1} - %m %ex{short.className}%n</Property>
  </Properties>
  <Appenders>
    <Console name="console" target="SYSTEM_OUT">
      <PatternLayout pattern="${line}" alwaysWriteExceptions="false"/>
    </Console>
    <RollingFile name="server" fileName="${folder}/ts_log.log" filePattern="${folder}/ts_log.%i.log.gz">
      <PatternLayout pattern="${line}" alwaysWriteExceptions="false"/>
      <SizeBasedTriggeringPolicy size="20 MB"/>
    </RollingFile>
    <RollingFile name="model" fileName="${folder}/model_log.log" filePattern="${folder}/model_log.%i.log.gz">
      <PatternLayout pattern="${line}" alwaysWriteExceptions="false"/>
      <SizeBasedTriggeringPolicy size="20 MB"/>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Logger name="ACCESS_LOG" level="off"/>
    <Logger name="MODEL_METRICS" level="off"/>
    <Logger name="TS_METRICS" level="off"/>
    <Logger name="io.netty" level="off"/>
    <Logger name="org.apache" level="off"/>
    <Logger name="org.pytorch.serve.wlm" level="warn"/>
    <Logger name="MODEL_LOG" level="info">
      <RegexFilter regex=".*Backend received inference.*" onMatch="DENY" onMismatch="NEUTRAL"/>
      <AppenderRef ref="model"/>
    </Logger>
    <Root level="info">
      <AppenderRef ref="console"/>
      <AppenderRef ref="server"/>
    </Root>
  </Loggers>
</Configuration>
