openapi: 3.1.0
info:
  title: befund
  version: "1"
  description: >-
    Labels for German chest X-ray reports, and scores for radiographs. befund is not a certified
    medical device. A model exported with another --name has that name in its path.
servers:
  - {url: "https://localhost:8443", description: The proxy. It takes a key from `befund key`.}
  - {url: "http://127.0.0.1:8080", description: TorchServe. It takes `befund token`.}
security:
  - key: []

paths:
  /predictions/report-labeler:
    post:
      operationId: labelReport
      summary: Label one report
      parameters: [$ref: "#/components/parameters/LabelSet"]
      requestBody: {$ref: "#/components/requestBodies/Report"}
      responses: &label-responses
        "200":
          description: The state of each class.
          content: {application/json: {schema: {$ref: "#/components/schemas/Labels"}}}
        "400": {$ref: "#/components/responses/Unreadable"}
        "401": {$ref: "#/components/responses/NoKey"}
        "404": {$ref: "#/components/responses/NoModel"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "422": {$ref: "#/components/responses/Unfit"}
        "5XX": {$ref: "#/components/responses/Retry"}
  /explanations/report-labeler:
    post:
      operationId: explainReport
      summary: Label one report, and give each stated class its deciding sentence
      parameters: [$ref: "#/components/parameters/LabelSet"]
      requestBody: {$ref: "#/components/requestBodies/Report"}
      responses: *label-responses
  /predictions/cxr-classifier:
    post:
      operationId: scoreImage
      summary: Score one frontal chest radiograph
      requestBody: {$ref: "#/components/requestBodies/Image"}
      responses:
        "200":
          description: Each finding's probability and decision.
          content: {application/json: {schema: {$ref: "#/components/schemas/Findings"}}}
        "400": {$ref: "#/components/responses/Unreadable"}
        "401": {$ref: "#/components/responses/NoKey"}
        "404": {$ref: "#/components/responses/NoModel"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "422": {$ref: "#/components/responses/Unfit"}
        "5XX": {$ref: "#/components/responses/Retry"}
  /explanations/cxr-classifier:
    post:
      operationId: explainImage
      summary: Draw the heat maps of one radiograph
      requestBody: {$ref: "#/components/requestBodies/Image"}
      responses:
        "200":
          description: One picture, with a map for each finding.
          headers:
            Model-Name: {required: true, schema: {type: string}}
            Model-Version: {required: true, schema: {type: string}}
          content: {image/png: {}}
        "400": {$ref: "#/components/responses/Unreadable"}
        "401": {$ref: "#/components/responses/NoKey"}
        "404": {$ref: "#/components/responses/NoModel"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "422": {$ref: "#/components/responses/Unfit"}
        "5XX": {$ref: "#/components/responses/Retry"}

components:
  securitySchemes:
    key: {type: http, scheme: bearer}

  parameters:
    LabelSet:
      name: Label-Set
      in: header
      description: With `icu`, a German CheXpert labeler gives the six intensive-care findings.
      schema: {type: string, examples: [icu]}

  requestBodies:
    Report:
      required: true
      content:
        text/plain:
          schema: {type: string, maxLength: 100000}
          example: Kein Pneumothorax. Kleiner Erguss links.
        application/json:
          schema:
            type: object
            required: [text]
            properties: {text: {type: string, maxLength: 100000}}
          example: {text: Kein Pneumothorax. Kleiner Erguss links.}
    Image:
      required: true
      description: Up to 100 MiB and 50 million pixels. The content decides the format.
      content: {application/dicom: {}, image/png: {}, image/jpeg: {}, application/octet-stream: {}}

  responses:
    Unreadable:
      description: "`empty`, `unreadable`, `bad_json` or `label_set`; without the proxy, a bad token."
      content: &error {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NoKey:
      description: The proxy does not know the key.
      content: *error
    NoModel:
      description: No model has that name.
      content: *error
    TooLarge:
      description: "`too_long` or `too_large`. Without the proxy, over 100 MiB gets no body."
      content: *error
    Unsupported:
      description: "`unsupported` or `form`."
      content: *error
    Unfit:
      description: The input was read and cannot be answered. Sending it again will not help.
      content: *error
    Retry:
      description: >-
        The queue is full, or a worker died. Retry. The proxy always says 503; TorchServe also says
        500 and 507.
      content: *error

  schemas:
    Probability: {type: number, minimum: 0, maximum: 1}
    State: {enum: [blank, negative, uncertain, positive]}
    Model:
      type: object
      additionalProperties: false
      required: [name, version, device]
      properties:
        name: {type: string}
        version: {type: string}
        device: {enum: [cpu, cuda]}
        demo: {const: true, description: The model was trained on generated data.}
        notice: {type: string}
    Labels:
      type: object
      additionalProperties: false
      required: [labels, model]
      properties:
        model: {$ref: "#/components/schemas/Model"}
        labels:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [state]
            properties:
              state: {$ref: "#/components/schemas/State"}
              probabilities:
                type: object
                description: Missing for a class that rules decide.
                propertyNames: {$ref: "#/components/schemas/State"}
                additionalProperties: {$ref: "#/components/schemas/Probability"}
              evidence:
                type: object
                description: A sentence of the report, and its place in Unicode code points.
                additionalProperties: false
                required: [start, end, text]
                properties: {start: {type: integer}, end: {type: integer}, text: {type: string}}
    Findings:
      type: object
      additionalProperties: false
      required: [findings, model]
      properties:
        model: {$ref: "#/components/schemas/Model"}
        findings:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [probability, threshold, positive, uncalibrated_probability]
            properties:
              probability: {$ref: "#/components/schemas/Probability"}
              threshold: {type: [number, "null"]}
              positive: {type: [boolean, "null"]}
              uncalibrated_probability: {$ref: "#/components/schemas/Probability"}
    Error:
      type: object
      additionalProperties: false
      required: [code, type, message]
      properties:
        code: {type: integer}
        type: {type: string}
        message: {type: string}
        model:
          $ref: "#/components/schemas/Model"
          description: Missing where the request reached no model.
