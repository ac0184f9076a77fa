# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notifiers.dagwright.dev
spec:
  group: dagwright.dev
  scope: Namespaced
  names:
    kind: Notifier
    plural: notifiers
    singular: notifier
    shortNames:
    - dnotifier
    categories:
    - dagwright
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Connection
      type: string
      jsonPath: .spec.connection
    - name: Waiting
      type: integer
      jsonPath: .status.waiting
    - name: Last delivery
      type: date
      jsonPath: .status.lastDelivery
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Tells a receiver of failures and other events, for the Dags of a namespace.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              events:
                description: 'What to tell of. Default: `["failed", "late", "missed", "stalled"]`.'
                items:
                  enum:
                  - failed
                  - succeeded
                  - recovered
                  - taskFailed
                  - taskRetry
                  - late
                  - missed
                  - stalled
                  - approval
                  type: string
                maxItems: 9
                minItems: 1
                type: array
              connection:
                description: 'The Secret whose `uri` is the receiver: an address that Apprise knows, or any other `http` or
                  `https` one.'
                maxLength: 250
                pattern: ^[A-Za-z0-9_.-]+$
                type: string
              to:
                description: Mail addresses, channels or phone numbers, in place of the `to` in that address.
                items:
                  maxLength: 254
                  pattern: ^[^\s,]+$
                  type: string
                maxItems: 20
                type: array
              message:
                description: A template for the text. By default it names the Dag, the run, the tasks, the cause and the command
                  to run.
                maxLength: 2000
                type: string
              tasks:
                description: Tell of `taskFailed`, `taskRetry` and `approval` only for these tasks. By default, for all.
                items:
                  maxLength: 250
                  pattern: ^[A-Za-z0-9_.-]+$
                  type: string
                maxItems: 500
                type: array
              exceptTasks:
                description: Tell of those events for all tasks but these.
                items:
                  maxLength: 250
                  pattern: ^[A-Za-z0-9_.-]+$
                  type: string
                maxItems: 500
                type: array
              selector:
                properties:
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    description: Labels that a Dag must have.
                    maxProperties: 20
                    type: object
                  matchExpressions:
                    description: Further conditions on its labels, as in a Deployment.
                    items:
                      properties:
                        key:
                          description: The label.
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          description: How it is compared with `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: For `In` and `NotIn`.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 50
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: values is required for In and NotIn, and not allowed for Exists and DoesNotExist
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 20
                    type: array
                type: object
                description: Which Dags, by their labels. By default, all of the namespace.
              test:
                description: 'Send one test message, and listen to no events. `dagwright notify --test` creates such a Notifier.
                  Default: `false`.'
                type: boolean
            required:
            - connection
            type: object
            description: Whom to tell, and of what.
          status:
            properties:
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                type: integer
                format: int64
                default: -1
              conditions:
                description: What holds now, and why.
                items:
                  properties:
                    type:
                      description: '`Ready`, `Reconciling`, `Stalled`, `Finished`, `Late`, `Undelivered`, `TemplateChanged`
                        or `Warning`.'
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one CamelCase word.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  type: object
                type: array
              waiting:
                description: Messages that have not arrived yet.
                type: integer
              lastDelivery:
                description: When the receiver last took one.
                type: string
            type: object
            description: Whether its messages arrive.
            default:
              observedGeneration: -1
              conditions:
              - type: Ready
                status: Unknown
                reason: WaitingForOperator
                message: No Dagwright operator has seen this yet. Check that one runs, and that it watches this namespace.
                lastTransitionTime: '1970-01-01T00:00:00Z'
              - type: Reconciling
                status: 'True'
                reason: WaitingForOperator
                message: No Dagwright operator has seen this yet. Check that one runs, and that it watches this namespace.
                lastTransitionTime: '1970-01-01T00:00:00Z'
        required:
        - spec
        type: object
