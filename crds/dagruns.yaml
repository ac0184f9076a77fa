# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dagruns.dagwright.dev
spec:
  group: dagwright.dev
  scope: Namespaced
  names:
    kind: DagRun
    plural: dagruns
    singular: dagrun
    shortNames:
    - dr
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
    - name: Progress
      type: string
      jsonPath: .status.progress
    - name: Logical date
      type: string
      jsonPath: .status.logicalDate
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Type
      type: string
      jsonPath: .status.runType
      priority: 1
    - name: Finished
      type: date
      jsonPath: .status.finishedAt
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.dag
    schema:
      openAPIV3Schema:
        description: One run of a Dag.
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
                description: The Dag's name or `dagId`, in the same namespace.
                maxLength: 250
                pattern: ^[A-Za-z0-9_.-]+$
                type: string
              params:
                description: Values for the Dag's params.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              logicalDate:
                description: The time that the run stands for. By default, the time at which it was created.
                maxLength: 40
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)? ?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])?)?$
                type: string
                x-kubernetes-validations:
                - message: must be a day of the calendar, written as 2026-03-01, or a time such as 2026-03-01T06:30:00Z
                  rule: size(self) >= 10 && !self.startsWith('0000') && !format.date().validate(self.substring(0, 10)).hasValue()
              basedOn:
                properties:
                  run:
                    description: 'A finished run of the same Dag: its name, or NAME~ID for one exactly.'
                    maxLength: 300
                    minLength: 1
                    type: string
                  from:
                    description: The task or group to run again with all that follows it, or a list of them.
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - run
                - from
                type: object
                description: Take over an earlier run's results, its dates and the params that are not given here.
              noCache:
                description: 'Run the tasks that have `cache` too. Their results replace the cached ones. Default: `false`.'
                type: boolean
              suspend:
                description: 'Start no more tasks. Those that are running go on. Default: `false`.'
                type: boolean
              cancel:
                description: 'Stop the tasks, run the teardowns and `finally` tasks, and end as Cancelled. Default: `false`.'
                type: boolean
              actions:
                description: Requests to clear, mark, approve or reject tasks, or to drop their cached results. `status.actions`
                  says what became of each.
                items:
                  properties:
                    id:
                      description: Any text that is new in this run. Each id is acted on once.
                      maxLength: 63
                      minLength: 1
                      type: string
                    type:
                      enum:
                      - clear
                      - markSuccess
                      - markFailed
                      - approve
                      - reject
                      - dropCache
                      type: string
                      description: What to do.
                    tasks:
                      description: The tasks or groups to act on. By default all tasks for `clear` and `dropCache`, and open
                        approvals for `approve` and `reject`.
                      items:
                        maxLength: 250
                        pattern: ^[A-Za-z0-9_.-]+$
                        type: string
                      type: array
                    mapIndexes:
                      description: Only these instances of mapped tasks.
                      items:
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      type: array
                    downstream:
                      description: 'Also all that follows those tasks. Default: `false`.'
                      type: boolean
                    onlyFailed:
                      description: 'Only the instances that failed, were cancelled, or could not run because of a failure.
                        Default: `false`.'
                      type: boolean
                    latestVersion:
                      description: 'With `clear`, in a finished run: go on with the Dag as it is now, and not as it was. Default:
                        `false`.'
                      type: boolean
                    note:
                      description: Why. An approval returns it.
                      maxLength: 2000
                      type: string
                    by:
                      description: Your Kubernetes user name. Getting past an approval needs it, and setting it needs the
                        verb `approve`.
                      maxLength: 512
                      type: string
                    requestedBy:
                      description: Who asks, for the history. Unlike `by`, it needs no right, and gets past no approval.
                      maxLength: 512
                      type: string
                    seen:
                      properties:
                        uid:
                          description: The DagRun's `metadata.uid`.
                          maxLength: 63
                          minLength: 1
                          type: string
                        revision:
                          description: Its `status.revision`, which stands for the tries that it had then.
                          maximum: 1000000000000000
                          minimum: 0
                          type: integer
                      required:
                      - uid
                      - revision
                      type: object
                      description: The run as you saw it. The action is refused if this is another run, or if its tasks have
                        other tries now.
                  required:
                  - id
                  - type
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-map-keys:
                - id
                x-kubernetes-list-type: map
            required:
            - dag
            type: object
            x-kubernetes-validations:
            - message: dag cannot be changed. Create another resource
              rule: has(self.dag) == has(oldSelf.dag) && (!has(self.dag) || self.dag == oldSelf.dag)
            - message: params cannot be changed. Create another resource
              rule: has(self.params) == has(oldSelf.params) && (!has(self.params) || self.params == oldSelf.params)
            - message: logicalDate cannot be changed. Create another resource
              rule: has(self.logicalDate) == has(oldSelf.logicalDate) && (!has(self.logicalDate) || self.logicalDate == oldSelf.logicalDate)
            - message: basedOn cannot be changed. Create another resource
              rule: has(self.basedOn) == has(oldSelf.basedOn) && (!has(self.basedOn) || self.basedOn == oldSelf.basedOn)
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
                description: Where the run stands.
              runType:
                description: '`manual`, `scheduled`, `backfill`, `asset_triggered` or `triggered`.'
                type: string
              logicalDate:
                description: The time that the run stands for.
                type: string
              intervalStart:
                description: The start of the window of time that it covers.
                type: string
              intervalEnd:
                description: The end of that window.
                type: string
              startedAt:
                description: When the run started.
                type: string
              finishedAt:
                description: When it finished.
                type: string
              progress:
                description: Settled instances, out of all.
                type: string
              counts:
                additionalProperties:
                  type: integer
                description: How many instances are in each state.
                type: object
              tasks:
                description: Up to 20 of the instances that have failed, are waiting or are running.
                items:
                  properties:
                    name:
                      description: The task.
                      type: string
                    mapIndex:
                      description: Which instance, if the task is mapped.
                      type: integer
                    state:
                      enum:
                      - pending
                      - queued
                      - running
                      - waiting
                      - up_for_retry
                      - success
                      - failed
                      - upstream_failed
                      - skipped
                      - cancelled
                      type: string
                      description: Its state.
                    tries:
                      description: How many tries have started.
                      type: integer
                    reason:
                      description: Why it waits or failed, as one CamelCase word.
                      type: string
                    message:
                      description: The same in a sentence.
                      type: string
                  required:
                  - name
                  - state
                  - tries
                  type: object
                type: array
              actions:
                description: The entries of `spec.actions` that have been handled.
                items:
                  properties:
                    id:
                      description: The entry of `spec.actions`.
                      type: string
                    result:
                      description: What became of it.
                      enum:
                      - Applied
                      - Refused
                      type: string
                    message:
                      description: What it changed, or why it was refused.
                      type: string
                  required:
                  - id
                  - result
                  type: object
                type: array
              results:
                description: The Dag's `results`, once the run has succeeded. An integer past 64 bits is given as text.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              revision:
                description: Counts the run's changes. A database that has fewer is out of date, and nothing is run from it.
                type: integer
              clearedRevision:
                description: The revision at which tasks were last cleared or marked.
                type: integer
            type: object
            description: How the run is doing.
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
