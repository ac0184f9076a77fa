# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backfills.dagwright.dev
spec:
  group: dagwright.dev
  scope: Namespaced
  names:
    kind: Backfill
    plural: backfills
    singular: backfill
    shortNames:
    - bf
    categories:
    - dagwright
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Dag
      type: string
      jsonPath: .spec.dag
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Total
      type: integer
      jsonPath: .status.total
    - name: Succeeded
      type: integer
      jsonPath: .status.succeeded
    - name: Failed
      type: integer
      jsonPath: .status.failed
    - name: Start
      type: string
      jsonPath: .spec.start
      priority: 1
    - name: End
      type: string
      jsonPath: .spec.end
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Runs of a Dag for a range of past intervals, oldest first.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              dag:
                description: The Dag's name or `dagId`, in the same namespace. It needs a `cron` or `every` schedule.
                maxLength: 250
                pattern: ^[A-Za-z0-9_.-]+$
                type: string
              start:
                description: The first logical date.
                maxLength: 40
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)? ?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])?)?$
                type: string
                x-kubernetes-validations:
                - message: must be a day of the calendar, written as 2026-03-01, or a time such as 2026-03-01T06:30:00Z
                  rule: size(self) >= 10 && !self.startsWith('0000') && !format.date().validate(self.substring(0, 10)).hasValue()
              end:
                description: The last logical date, included. A date includes its whole day.
                maxLength: 40
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)? ?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])?)?$
                type: string
                x-kubernetes-validations:
                - message: must be a day of the calendar, written as 2026-03-01, or a time such as 2026-03-01T06:30:00Z
                  rule: size(self) >= 10 && !self.startsWith('0000') && !format.date().validate(self.substring(0, 10)).hasValue()
              params:
                description: Values for the Dag's params, in every run.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maxActiveRuns:
                description: 'How many of its runs may exist unfinished. The Dag''s own limit applies too, counted apart from
                  other runs. Default: `4`.'
                maximum: 2147483647
                minimum: 1
                type: integer
              rerun:
                description: 'Which intervals to run although they already have a run. Default: `none`.'
                enum:
                - none
                - failed
                - all
                type: string
              suspend:
                description: 'Create no more runs for now. Default: `false`.'
                type: boolean
              cancel:
                description: 'Create no more runs, and cancel those that are unfinished. Default: `false`.'
                type: boolean
            required:
            - dag
            - start
            - end
            type: object
            x-kubernetes-validations:
            - message: dag cannot be changed. Create another resource
              rule: has(self.dag) == has(oldSelf.dag) && (!has(self.dag) || self.dag == oldSelf.dag)
            - message: start cannot be changed. Create another resource
              rule: has(self.start) == has(oldSelf.start) && (!has(self.start) || self.start == oldSelf.start)
            - message: end cannot be changed. Create another resource
              rule: has(self.end) == has(oldSelf.end) && (!has(self.end) || self.end == oldSelf.end)
            description: What to run.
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
                description: Where the backfill stands.
              total:
                description: How many intervals it covers.
                type: integer
              active:
                description: Runs that have not finished.
                type: integer
              succeeded:
                description: Runs that succeeded.
                type: integer
              failed:
                description: Runs that failed or were cancelled.
                type: integer
              skipped:
                description: Intervals that already had a run.
                type: integer
              watermark:
                description: The logical date of the last interval that was handled.
                type: string
            type: object
            description: How far the backfill is.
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
