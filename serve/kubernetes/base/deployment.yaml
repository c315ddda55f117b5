# TorchServe listens on the pod's loopback only. nginx, beside it, is the pod's one open port.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: befund
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: befund}
      initContainers:
        - name: configure
          image: befund
          command:
            - sh
            - -euc
            - |
              umask 077
              mkdir -p /state/befund/keys
              for client in /client-keys/*; do
                touch "/state/befund/keys/$(tr -d '\r\n' < "$client")"
              done
              ln -sf /dev/stdout /state/befund/access.log
              befund proxy-config --state-dir /state/befund --port 8080 --listen 8443 \
                --certificate /tls/tls.crt --certificate-key /tls/tls.key > /state/nginx.conf
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 256Mi}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: client-keys, mountPath: /client-keys, readOnly: true}
      containers:
        - name: server
          image: befund
          command: [befund, serve, --state-dir, /state/befund, --port, "8080", --model-store, /models]
          args: [--device, cpu]
          env:
            # Otherwise ONNX Runtime starts a thread for each of the node's cores.
            - name: BEFUND_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
          securityContext: *confined
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 12Gi}
          # /ping says Healthy with no model loaded. This asks each model for its known answer.
          startupProbe:
            exec: &known-answers
              command: [befund, ready, --state-dir, /state/befund]
            periodSeconds: 5
            timeoutSeconds: 90
            failureThreshold: 60
          readinessProbe:
            exec: *known-answers
            periodSeconds: 15
            timeoutSeconds: 90
            failureThreshold: 3
          # Slower than readiness, so that a busy pod first loses its traffic and then recovers.
          livenessProbe:
            exec: *known-answers
            periodSeconds: 60
            timeoutSeconds: 90
            failureThreshold: 5
          lifecycle:
            preStop:
              # Outlasts the proxy, which finishes the requests under way.
              exec: {command: [sleep, "40"]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: scratch, mountPath: /tmp}
            - {name: models, mountPath: /models, readOnly: true}
        - name: proxy
          image: befund
          command: [nginx, -c, /state/nginx.conf]
          ports:
            - {name: https, containerPort: 8443}
          securityContext: *confined
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {cpu: "1", memory: 256Mi}
          readinessProbe:
            tcpSocket: {port: https}
          lifecycle:
            preStop:
              # The Service needs some seconds to stop sending new connections.
              exec: {command: [sh, -c, "sleep 10; nginx -c /state/nginx.conf -s quit; sleep 25"]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        # In memory, as it holds tokens and keys.
        - name: state
          emptyDir: {medium: Memory, sizeLimit: 512Mi}
        # TorchServe unpacks the archives here.
        - name: scratch
          emptyDir: {sizeLimit: 8Gi}
        - name: models
          persistentVolumeClaim: {claimName: befund-models, readOnly: true}
        - name: tls
          secret: {secretName: befund-tls, defaultMode: 0440}
        - name: client-keys
          secret: {secretName: befund-client-keys, defaultMode: 0440}
