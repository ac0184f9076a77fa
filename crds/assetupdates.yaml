# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assetupdates.dagwright.dev
spec:
  group: dagwright.dev
  scope: Namespaced
  names:
    kind: AssetUpdate
    plural: assetupdates
    singular: assetupdate
    shortNames:
    - dupdate
    categories:
    - dagwright
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Asset
      type: string
      jsonPath: .spec.asset
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Dags
      type: string
      jsonPath: .status.dags
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    selectableFields:
    - jsonPath: .status.phase
    schema:
      openAPIV3Schema:
        description: An update of an asset, made from outside any task. It is removed a day after it has been recorded.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              asset:
                description: The asset's name or URI.
                maxLength: 1500
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: an alias cannot be updated. Name the asset itself
                  rule: '!self.startsWith(''alias:'')'
              extra:
                description: Details for the runs that the update starts, as up to 4,096 bytes of JSON.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - asset
            type: object
            x-kubernetes-validations:
            - message: asset cannot be changed. Create another resource
              rule: has(self.asset) == has(oldSelf.asset) && (!has(self.asset) || self.asset == oldSelf.asset)
            - message: extra cannot be changed. Create another resource
              rule: has(self.extra) == has(oldSelf.extra) && (!has(self.extra) || self.extra == oldSelf.extra)
            description: What was updated.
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
              phase:
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                - Cancelled
                type: string
                description: '`Succeeded` once it is recorded, or `Failed` if it is refused.'
              recordedAt:
                description: When it was recorded.
                type: string
              dags:
                description: Up to 20 of the Dags that wait for the asset.
                items:
                  type: string
                type: array
            type: object
            description: Whether it has been recorded, and which Dags it has reached.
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
              phase: Pending
        required:
        - spec
        type: object
