# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.dagwright.dev
spec:
  group: dagwright.dev
  scope: Namespaced
  names:
    kind: Pool
    plural: pools
    singular: pool
    shortNames:
    - dpool
    categories:
    - dagwright
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Slots
      type: integer
      jsonPath: .spec.slots
    - name: Used
      type: integer
      jsonPath: .status.used
    - name: Queued
      type: integer
      jsonPath: .status.queued
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A limit on how many tasks use something at once, over all Dags of a namespace.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              slots:
                description: How many slots the namespace's tasks share. With 0, none of them starts.
                maximum: 2147483647
                minimum: 0
                type: integer
              description:
                description: What the pool protects.
                type: string
            required:
            - slots
            type: object
            description: The limit.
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
              used:
                description: Slots that tasks hold.
                type: integer
              queued:
                description: Tasks that are queued for the pool.
                type: integer
            type: object
            description: How much of it is in use.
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
