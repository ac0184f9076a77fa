{{- if .Values.crds.install }}
# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dags.dagwright.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: dagwright.dev
  scope: Namespaced
  names:
    kind: Dag
    plural: dags
    singular: dag
    shortNames:
    - dg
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
    - name: Schedule
      type: string
      jsonPath: .status.schedule
    - name: Next run
      type: string
      jsonPath: .status.nextRun
    - name: Last result
      type: string
      jsonPath: .status.lastResult
    - name: Tasks
      type: integer
      jsonPath: .status.tasks
      priority: 1
    - name: Last run
      type: string
      jsonPath: .status.lastRun
      priority: 1
    - name: Undelivered
      type: string
      jsonPath: .status.conditions[?(@.type=="Undelivered")].message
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
        description: 'A workflow: tasks, their order, and when to run them.'
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              tasks:
                description: The tasks.
                items:
                  properties:
                    name:
                      description: Unique in the Dag.
                      maxLength: 250
                      pattern: ^[A-Za-z0-9_.-]+$
                      type: string
                    expand:
                      description: 'Run once per item: each name has a list, or a template that gives one. Several names give
                        every combination, and the last name in alphabetical order varies fastest, since Kubernetes keeps
                        no other order.'
                      minProperties: 1
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    expandItems:
                      description: Run once per object of this list, or of the list that this template gives.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    triggerRule:
                      enum:
                      - all_success
                      - all_failed
                      - all_done
                      - all_done_min_one_success
                      - all_skipped
                      - one_success
                      - one_failed
                      - one_done
                      - none_failed
                      - none_failed_min_one_success
                      - none_skipped
                      - always
                      type: string
                      description: 'Which states of its upstream tasks let the task run, as in Airflow. Default: `all_success`.'
                    dependsOnPast:
                      description: 'Wait until the same task of the previous run has succeeded or was skipped. Default: `false`.'
                      type: boolean
                    when:
                      description: A template. The task is skipped if it gives a false or empty value, or the text `false`.
                      x-kubernetes-preserve-unknown-fields: true
                    skipOnExitCode:
                      description: 'The exit code, or list of codes, that skips the task. Default: `99`.'
                      items:
                        maximum: 255
                        minimum: 1
                        type: integer
                      maximum: 255
                      minimum: 1
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    failOnExitCode:
                      description: The exit code, or list of codes, that fails the task without a retry.
                      items:
                        maximum: 255
                        minimum: 1
                        type: integer
                      maximum: 255
                      minimum: 1
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    maxParallel:
                      description: How many instances of a mapped task may run at once.
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    maxActive:
                      description: How many of the task's pods may run at once, over all runs of the Dag.
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    retries:
                      description: 'How often a failed task is tried again. Default: `0`.'
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    retryDelay:
                      description: 'The wait before the first retry. Default: `10s`.'
                      pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                      type: string
                    retryBackoff:
                      description: 'The factor by which that wait grows with each retry. Default: `1`.'
                      maximum: 1000
                      minimum: 1
                      type: number
                    maxRetryDelay:
                      description: 'The longest wait before a retry. Default: `1d`.'
                      pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                      type: string
                    disruptionRetries:
                      description: How often an evicted or lost try is repeated, on top of `retries`. 3 if `retries` is above
                        0, otherwise 0.
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    timeout:
                      description: How long a try may take, from its container's start or from the start of its wait.
                      pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                      type: string
                    startTimeout:
                      description: 'How long a pod may take from getting a node to starting its container. Default: `10m`.'
                      pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                      type: string
                    queueTimeout:
                      description: 'How long a pod may wait for quota or a node. Default: `1d`.'
                      pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                      type: string
                    sensor:
                      properties:
                        interval:
                          description: 'How long to wait between polls. Default: `1m`.'
                          pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                          type: string
                        backoff:
                          description: 'The factor by which that wait grows with each poll. Default: `1`.'
                          maximum: 1000
                          minimum: 1
                          type: number
                        maxInterval:
                          description: 'The longest wait between polls. Default: `1d`.'
                          pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                          type: string
                        timeout:
                          description: 'When to give up, counted from the first poll. Giving up is not retried. Default: `7d`.'
                          pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                          type: string
                        softFail:
                          description: 'Skip the task on giving up, and do not fail it. Default: `false`.'
                          type: boolean
                      type: object
                      description: 'Poll: exit code 75, or a false Python result, means to ask again later, with no pod in
                        between. On a `wait` task, only its `timeout` and `softFail` count.'
                    pool:
                      description: The Pool whose slots the task takes while its pod exists. A template.
                      type: string
                    poolSlots:
                      description: 'How many slots it takes. Default: `1`.'
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    priority:
                      description: 'Tasks with a higher one go first, within a Dag and within a Pool. Default: `0`.'
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    prestart:
                      description: 'Start a Python task''s pod while its upstream tasks still run. Its code starts only when
                        the task is due. Default: `false`.'
                      type: boolean
                    reuse:
                      description: 'Let tasks whose pods would be the same take turns in one, each try in a new process. `true`,
                        `false`, or an object such as `{across: dag, idle: 5m}`. For `python`, `sql` and `http` tasks, and
                        scripts if the image has Python.'
                      properties:
                        across:
                          description: 'With `dag`, a pod also serves other runs of the same version of the Dag. Default:
                            `run`.'
                          enum:
                          - run
                          - dag
                          type: string
                        idle:
                          description: 'How long a pod waits for its next try, up to a day. Without `across: dag`, it also
                            goes when its run ends. Default: `2m`.'
                          pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                          type: string
                        imports:
                          description: More modules to import once in each pod. Their top-level code must be fit to share
                            between tries.
                          items:
                            maxLength: 200
                            pattern: ^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$
                            type: string
                          maxItems: 100
                          type: array
                      x-kubernetes-preserve-unknown-fields: true
                    image:
                      description: The container image, a template. By default Dagwright's own.
                      type: string
                    requirements:
                      description: Packages that pip installs in each pod of a `python` or `sql` task, as lines of a requirements
                        file.
                      items:
                        maxLength: 10000
                        type: string
                      maxItems: 1000
                      type: array
                    env:
                      description: 'Environment variables: each name has a template, or a reference such as `{secretKeyRef:
                        {name, key}}`.'
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    envFrom:
                      description: Whole Secrets and ConfigMaps to put in the environment, as in a pod.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    resources:
                      properties:
                        requests:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: 'What the task is sure to get, such as `cpu: 500m`. The values are templates.'
                          type: object
                        limits:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: 'What it may not exceed, such as `memory: 1Gi`. The values are templates.'
                          type: object
                      type: object
                      description: CPU, memory and other resources.
                    connections:
                      description: Secrets to pass as `DAG_CONN_<NAME>_<KEY>`.
                      items:
                        type: string
                      type: array
                    optionalConnections:
                      description: Like `connections`, but the task also starts where one of these Secrets does not exist.
                      items:
                        type: string
                      type: array
                    serviceAccountName:
                      description: The pod's ServiceAccount. Without one, the pod gets no Kubernetes token. A `resource` task
                        acts as this account, or else as `default`.
                      type: string
                    podTemplate:
                      description: '`metadata` and `spec` to merge into the pod by Kubernetes'' rules. The task''s container
                        is `main`. Labels, annotations, a `subPath`, and containers'' `env` values and `resources` may be
                        templates.'
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    params:
                      description: Params for this task alone. They override the Dag's defaults, and a run's own params override
                        them.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    returns:
                      description: 'How to read `$DAG_RETURN`. `lastLine` takes the last line of output instead, and `none`
                        stores nothing. Default: `text`.'
                      enum:
                      - text
                      - json
                      - lastLine
                      - none
                      type: string
                    multipleOutputs:
                      description: 'Also store each key of the returned object as an XCom. Default: `false`.'
                      type: boolean
                    outlets:
                      description: The assets that the task updates when it succeeds. `alias:NAME` stands for those that its
                        code adds to it.
                      items:
                        maxLength: 1500
                        minLength: 1
                        type: string
                      type: array
                    description:
                      description: What the task is for.
                      type: string
                    docs:
                      description: Its documentation, as Markdown.
                      type: string
                    command:
                      description: The program and its arguments, as templates. No shell is involved.
                      items:
                        type: string
                      minItems: 1
                      type: array
                    args:
                      description: More arguments, as templates. Alone, they go to the image's entrypoint.
                      items:
                        type: string
                      type: array
                    envValues:
                      description: A template that gives an object, whose entries become environment variables. `env` overrides
                        them.
                      type: string
                    expandVariables:
                      description: 'Let Kubernetes replace `$(NAME)` and `$$` in `command`, `args` and `env`, though never
                        in a template''s value. Default: `false`.'
                      type: boolean
                    returnFile:
                      description: Where a `command` writes its result as JSON, in place of `$DAG_RETURN`. It may be as large
                        as any XCom. Its folder is an empty volume, and the pod gets a small sidecar.
                      maxLength: 200
                      pattern: ^(/[\w-][\w.-]*){2,}$
                      type: string
                    script:
                      description: A template, run by `sh -e` or by the interpreter on its `#!` line.
                      type: string
                    python:
                      properties:
                        source:
                          description: The text of a Python module. It is never a template.
                          type: string
                        file:
                          description: A key of the Dag's `files` that holds the module.
                          type: string
                        function:
                          description: 'The function to call. Arguments named after context values, such as `ds` or `ti`,
                            are filled in. Default: `main`.'
                          type: string
                        kwargs:
                          description: Keyword arguments. Their values are templates.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        declaredTask:
                          description: 'Set by `dagwright compile`: run this task of the DAG that the module declares, in
                            place of `function`.'
                          maxLength: 250
                          pattern: ^[A-Za-z0-9_.-]+$
                          type: string
                        otherInterpreter:
                          description: 'Set by `dagwright compile`: the task calls its function in another process, and only
                            that has `requirements`. Default: `false`.'
                          type: boolean
                        runsBash:
                          description: 'Set by `dagwright compile`: the declared task''s `bash_command` runs in the pod''s
                            own environment. Default: `false`.'
                          type: boolean
                        airflow:
                          description: 'Set by `dagwright compile`: the version of Airflow whose behaviour the declared task
                            expects.'
                          enum:
                          - 2
                          - 3
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of source, file
                        rule: '(has(self.source) ? 1 : 0) + (has(self.file) ? 1 : 0) == 1'
                      description: Call a Python function, in any image that has Python 3.9 or later.
                    sql:
                      properties:
                        connection:
                          description: The Secret that says which database to use. A template, restricted as `image` is.
                          type: string
                        statements:
                          description: Run in one transaction, unless `autocommit` is set.
                          items:
                            type: string
                          minItems: 1
                          type: array
                        parameters:
                          description: Bound to `:name` in the statements. Their values are templates.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        autocommit:
                          description: 'Commit each entry of `statements` by itself, as VACUUM and the like need. Default:
                            `false`.'
                          type: boolean
                        result:
                          description: 'What it returns: the last entry''s rows or else its row count, only its rows, or a
                            list of each entry''s rows. Default: `last`.'
                          enum:
                          - last
                          - lastRows
                          - eachRows
                          type: string
                        tuples:
                          description: 'Give each row to Python as a tuple, and not as a list. Default: `false`.'
                          type: boolean
                        database:
                          description: The database to use, in place of the connection's.
                          type: string
                      required:
                      - connection
                      - statements
                      type: object
                      description: Run statements in a database.
                    http:
                      properties:
                        connection:
                          description: The Secret that has the service's address and credentials. A template, restricted as
                            `image` is.
                          type: string
                        url:
                          description: The address, for a service that needs no credentials. A template, whose host is restricted
                            as `image` is.
                          type: string
                        method:
                          description: By default GET, or POST if there is a body.
                          enum:
                          - GET
                          - HEAD
                          - POST
                          - PUT
                          - PATCH
                          - DELETE
                          - OPTIONS
                          type: string
                        path:
                          description: Added to the address. A template, whose values are percent-encoded.
                          type: string
                        query:
                          description: The query's parameters. Their values are templates. A list repeats its name, and a
                            null leaves it out.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        headers:
                          description: Headers to add or replace. Their values are templates.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        json:
                          description: Data to send as JSON. Its texts are templates.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        body:
                          description: Text to send, in place of `json`. A template.
                          type: string
                        expect:
                          description: The status that counts as success, or a list such as `[2xx, 409]`. By default any 2xx.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        until:
                          description: A template on `response.status`, `.headers`, `.json` and `.text`. While it is false
                            a sensor polls, and any other task fails.
                          type: string
                        timeout:
                          description: How long one request may take, to the end of the answer. By default the connection's,
                            the task's, or 1m.
                          pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of connection, url
                        rule: '(has(self.connection) ? 1 : 0) + (has(self.url) ? 1 : 0) == 1'
                      description: Call a service, and return the body of its answer.
                    resource:
                      properties:
                        manifest:
                          description: The Kubernetes object. Its values are templates, other than `apiVersion` and `kind`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        action:
                          description: '`create` makes an object for each try. `apply` and `patch` change the one that the
                            manifest names, and never delete it. Default: `create`.'
                          enum:
                          - create
                          - apply
                          - patch
                          type: string
                        success:
                          description: A template on `resource` that ends the wait with success. By default, the kind's own
                            sign of it.
                          type: string
                        failure:
                          description: A template on `resource` that fails the try. It is asked before `success`.
                          type: string
                        result:
                          description: The return value, with templates on `resource`. By default, the object's name.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        keep:
                          description: When a created object stays after it has ended, until its DagRun is deleted. By default
                            `onSuccess`, and `never` for a RayJob. A cancel or a timeout always deletes it.
                          enum:
                          - never
                          - onSuccess
                          - always
                          type: string
                      required:
                      - manifest
                      type: object
                      description: Create or change a Kubernetes object, such as a Job, and wait for it, with no pod of Dagwright's.
                    wait:
                      properties:
                        duration:
                          description: Wait this long.
                          type: string
                        until:
                          description: Wait until this time.
                          type: string
                        approval:
                          properties:
                            message:
                              description: What the approver is asked.
                              type: string
                            onReject:
                              description: 'What a rejection makes of the task. Default: `fail`.'
                              enum:
                              - fail
                              - skip
                              type: string
                          type: object
                          description: Wait until someone approves or rejects.
                        dag:
                          properties:
                            name:
                              description: A Dag in the same namespace.
                              type: string
                            task:
                              description: Wait for this task, and not for the whole run. A mapped one has the state that
                                sums up its instances.
                              type: string
                            tasks:
                              description: 'Wait for every instance of each of these tasks: a list, or a template that gives
                                one.'
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            group:
                              description: Wait for every instance of each task of this group. Those whose names start with
                                `GROUP.` are in it too.
                              type: string
                            offset:
                              description: 'How much earlier the other run''s logical date is, as a duration. Start it with
                                `-` for a later one. Default: `0s`.'
                              type: string
                            logicalDates:
                              description: 'Wait for the runs of all these times, in place of the run''s own: a list, or a
                                template that gives one.'
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            states:
                              description: 'The states that end the wait with success. Only a whole run can be waited for
                                as `running`. Default: `["success"]`.'
                              items:
                                enum:
                                - success
                                - failed
                                - skipped
                                - upstream_failed
                                - cancelled
                                - running
                                type: string
                              minItems: 1
                              type: array
                            failedStates:
                              description: The states that fail the task. On any other it goes on waiting, since that run
                                may be retried.
                              items:
                                enum:
                                - success
                                - failed
                                - skipped
                                - upstream_failed
                                - cancelled
                                - running
                                type: string
                              type: array
                            skippedStates:
                              description: The states that skip the task.
                              items:
                                enum:
                                - success
                                - failed
                                - skipped
                                - upstream_failed
                                - cancelled
                                - running
                                type: string
                              type: array
                            mustExist:
                              description: 'Fail at once if the Dag, or one of those tasks, does not exist. Default: `false`.'
                              type: boolean
                          required:
                          - name
                          type: object
                          description: Wait for another Dag's newest run with the same logical date.
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of duration, until, approval, dag
                        rule: '(has(self.duration) ? 1 : 0) + (has(self.until) ? 1 : 0) + (has(self.approval) ? 1 : 0) + (has(self.dag)
                          ? 1 : 0) == 1'
                      description: Wait, with no pod.
                    trigger:
                      properties:
                        dag:
                          description: The Dag to start, in the same namespace.
                          type: string
                        params:
                          description: The new run's params, or a template that gives them.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        logicalDate:
                          description: The new run's logical date. By default, the time at which it is created.
                          type: string
                        wait:
                          description: 'Wait for the run and take its outcome. Cancelling the task then cancels that run.
                            Default: `false`.'
                          type: boolean
                        runId:
                          description: The `run_id` that the new run's tasks see. By default, the name of its DagRun.
                          type: string
                        ifExists:
                          description: What to do if the Dag has a run with that `runId` or `logicalDate`. `reset` runs it
                            again, with its own params. By default the task fails if it has a `runId`, and otherwise starts
                            one more run.
                          enum:
                          - fail
                          - skip
                          - reset
                          type: string
                        failIfSuspended:
                          description: 'Fail, and start no run, if the Dag is suspended. Default: `false`.'
                          type: boolean
                        states:
                          description: 'With `wait`, the run''s states that end the task with success. Default: `["success"]`.'
                          items:
                            enum:
                            - queued
                            - running
                            - success
                            - failed
                            - cancelled
                            type: string
                          minItems: 1
                          type: array
                        failedStates:
                          description: With `wait`, the states that fail it, even if `states` has them. By default, the ends
                            that `states` lacks.
                          items:
                            enum:
                            - queued
                            - running
                            - success
                            - failed
                            - cancelled
                            type: string
                          type: array
                      required:
                      - dag
                      type: object
                      description: Start a run of another Dag, with no pod.
                    empty:
                      description: 'Do nothing, with no pod: a point at which to join or split. Default: `false`.'
                      type: boolean
                    inputs:
                      description: Files to put under `$DAG_INPUTS`, by name. Each is a template that gives an output, or
                        a list or mapping of them.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    outputs:
                      description: The files or folders that the task leaves under `$DAG_OUTPUTS`. Each is stored, as the
                        XCom of its name.
                      items:
                        pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}$
                        type: string
                      maxItems: 100
                      type: array
                    cache:
                      properties:
                        ttl:
                          description: 'For how long after a success it is reused. Default: `7d`.'
                          pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                          type: string
                        key:
                          description: A template for all else that the result depends on. Without it, that is every param
                            and the run's interval.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      description: Reuse an earlier success that had the same definition, code, image, rendered fields and
                        upstream values.
                    dependsOn:
                      description: The tasks, or groups, that come before this one.
                      items:
                        maxLength: 250
                        pattern: ^[A-Za-z0-9_.-]+$
                        type: string
                      type: array
                    whenLate:
                      properties:
                        after:
                          description: How long the tasks have, counted from `since`.
                          pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                          type: string
                        at:
                          description: The time by which they must have succeeded.
                          maxLength: 40
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?
                            ?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])?)?$
                          type: string
                        since:
                          description: 'When the run was due, its logical date, or when it was created. Default: `due`.'
                          enum:
                          - due
                          - logicalDate
                          - created
                          type: string
                        tasks:
                          description: The tasks to watch. By default all the run's work.
                          items:
                            maxLength: 250
                            pattern: ^[A-Za-z0-9_.-]+$
                            type: string
                          type: array
                        scheduledOnly:
                          description: 'Watch only the runs that the Dag''s schedule makes by the clock. Default: `false`.'
                          type: boolean
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of after, at
                        rule: '(has(self.after) ? 1 : 0) + (has(self.at) ? 1 : 0) == 1'
                      description: Run only if other tasks have not succeeded in time, as soon as that is certain. Otherwise
                        it is skipped.
                    finally:
                      description: 'Run after all other tasks, also after a cancel or a timeout. Default: `false`.'
                      type: boolean
                    teardownFor:
                      description: 'Undo these setup tasks: run once the upstream tasks are done, also after a cancel, if
                        one of these succeeded.'
                      items:
                        maxLength: 250
                        pattern: ^[A-Za-z0-9_.-]+$
                        type: string
                      type: array
                    failsRun:
                      description: 'Let this teardown''s own failure fail the run. Default: `false`.'
                      type: boolean
                    group:
                      description: The group that the task belongs to.
                      maxLength: 250
                      pattern: ^[A-Za-z0-9_.-]+$
                      type: string
                    branch:
                      description: 'The return value names the downstream tasks to follow. The other ones are skipped. Default:
                        `false`.'
                      type: boolean
                    shortCircuit:
                      description: 'A false, empty or `false` return value skips all that follows. Default: `false`.'
                      type: boolean
                    uses:
                      description: The TaskTemplate that says what the task does. The task's own fields override the template's.
                      maxLength: 253
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      type: string
                    with:
                      description: Values for that template's params. They are templates, and a run's params do not override
                        them.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a task needs exactly one of command (or args), script, python, sql, http, resource, wait, trigger
                      and empty, or else `uses`
                    rule: '(has(self.command) || has(self.args) ? 1 : 0) + (has(self.empty) && self.empty ? 1 : 0) + (has(self.script)
                      ? 1 : 0) + (has(self.python) ? 1 : 0) + (has(self.sql) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.resource)
                      ? 1 : 0) + (has(self.wait) ? 1 : 0) + (has(self.trigger) ? 1 : 0) + (has(self.uses) ? 1 : 0) == 1'
                maxItems: 20000
                minItems: 1
                type: array
              defaults:
                properties:
                  triggerRule:
                    enum:
                    - all_success
                    - all_failed
                    - all_done
                    - all_done_min_one_success
                    - all_skipped
                    - one_success
                    - one_failed
                    - one_done
                    - none_failed
                    - none_failed_min_one_success
                    - none_skipped
                    - always
                    type: string
                    description: 'Which states of its upstream tasks let the task run, as in Airflow. Default: `all_success`.'
                  dependsOnPast:
                    description: 'Wait until the same task of the previous run has succeeded or was skipped. Default: `false`.'
                    type: boolean
                  when:
                    description: A template. The task is skipped if it gives a false or empty value, or the text `false`.
                    x-kubernetes-preserve-unknown-fields: true
                  skipOnExitCode:
                    description: 'The exit code, or list of codes, that skips the task. Default: `99`.'
                    items:
                      maximum: 255
                      minimum: 1
                      type: integer
                    maximum: 255
                    minimum: 1
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  failOnExitCode:
                    description: The exit code, or list of codes, that fails the task without a retry.
                    items:
                      maximum: 255
                      minimum: 1
                      type: integer
                    maximum: 255
                    minimum: 1
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  maxParallel:
                    description: How many instances of a mapped task may run at once.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  maxActive:
                    description: How many of the task's pods may run at once, over all runs of the Dag.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  retries:
                    description: 'How often a failed task is tried again. Default: `0`.'
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  retryDelay:
                    description: 'The wait before the first retry. Default: `10s`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  retryBackoff:
                    description: 'The factor by which that wait grows with each retry. Default: `1`.'
                    maximum: 1000
                    minimum: 1
                    type: number
                  maxRetryDelay:
                    description: 'The longest wait before a retry. Default: `1d`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  disruptionRetries:
                    description: How often an evicted or lost try is repeated, on top of `retries`. 3 if `retries` is above
                      0, otherwise 0.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  timeout:
                    description: How long a try may take, from its container's start or from the start of its wait.
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  startTimeout:
                    description: 'How long a pod may take from getting a node to starting its container. Default: `10m`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  queueTimeout:
                    description: 'How long a pod may wait for quota or a node. Default: `1d`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  sensor:
                    properties:
                      interval:
                        description: 'How long to wait between polls. Default: `1m`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      backoff:
                        description: 'The factor by which that wait grows with each poll. Default: `1`.'
                        maximum: 1000
                        minimum: 1
                        type: number
                      maxInterval:
                        description: 'The longest wait between polls. Default: `1d`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      timeout:
                        description: 'When to give up, counted from the first poll. Giving up is not retried. Default: `7d`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      softFail:
                        description: 'Skip the task on giving up, and do not fail it. Default: `false`.'
                        type: boolean
                    type: object
                    description: 'Poll: exit code 75, or a false Python result, means to ask again later, with no pod in between.
                      On a `wait` task, only its `timeout` and `softFail` count.'
                  pool:
                    description: The Pool whose slots the task takes while its pod exists. A template.
                    type: string
                  poolSlots:
                    description: 'How many slots it takes. Default: `1`.'
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  priority:
                    description: 'Tasks with a higher one go first, within a Dag and within a Pool. Default: `0`.'
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  prestart:
                    description: 'Start a Python task''s pod while its upstream tasks still run. Its code starts only when
                      the task is due. Default: `false`.'
                    type: boolean
                  reuse:
                    description: 'Let tasks whose pods would be the same take turns in one, each try in a new process. `true`,
                      `false`, or an object such as `{across: dag, idle: 5m}`. For `python`, `sql` and `http` tasks, and scripts
                      if the image has Python.'
                    properties:
                      across:
                        description: 'With `dag`, a pod also serves other runs of the same version of the Dag. Default: `run`.'
                        enum:
                        - run
                        - dag
                        type: string
                      idle:
                        description: 'How long a pod waits for its next try, up to a day. Without `across: dag`, it also goes
                          when its run ends. Default: `2m`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      imports:
                        description: More modules to import once in each pod. Their top-level code must be fit to share between
                          tries.
                        items:
                          maxLength: 200
                          pattern: ^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$
                          type: string
                        maxItems: 100
                        type: array
                    x-kubernetes-preserve-unknown-fields: true
                  image:
                    description: The container image, a template. By default Dagwright's own.
                    type: string
                  requirements:
                    description: Packages that pip installs in each pod of a `python` or `sql` task, as lines of a requirements
                      file.
                    items:
                      maxLength: 10000
                      type: string
                    maxItems: 1000
                    type: array
                  env:
                    description: 'Environment variables: each name has a template, or a reference such as `{secretKeyRef:
                      {name, key}}`.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  envFrom:
                    description: Whole Secrets and ConfigMaps to put in the environment, as in a pod.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: 'What the task is sure to get, such as `cpu: 500m`. The values are templates.'
                        type: object
                      limits:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: 'What it may not exceed, such as `memory: 1Gi`. The values are templates.'
                        type: object
                    type: object
                    description: CPU, memory and other resources.
                  connections:
                    description: Secrets to pass as `DAG_CONN_<NAME>_<KEY>`.
                    items:
                      type: string
                    type: array
                  optionalConnections:
                    description: Like `connections`, but the task also starts where one of these Secrets does not exist.
                    items:
                      type: string
                    type: array
                  serviceAccountName:
                    description: The pod's ServiceAccount. Without one, the pod gets no Kubernetes token. A `resource` task
                      acts as this account, or else as `default`.
                    type: string
                  podTemplate:
                    description: '`metadata` and `spec` to merge into the pod by Kubernetes'' rules. The task''s container
                      is `main`. Labels, annotations, a `subPath`, and containers'' `env` values and `resources` may be templates.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  params:
                    description: Params for this task alone. They override the Dag's defaults, and a run's own params override
                      them.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  returns:
                    description: 'How to read `$DAG_RETURN`. `lastLine` takes the last line of output instead, and `none`
                      stores nothing. Default: `text`.'
                    enum:
                    - text
                    - json
                    - lastLine
                    - none
                    type: string
                  multipleOutputs:
                    description: 'Also store each key of the returned object as an XCom. Default: `false`.'
                    type: boolean
                  outlets:
                    description: The assets that the task updates when it succeeds. `alias:NAME` stands for those that its
                      code adds to it.
                    items:
                      maxLength: 1500
                      minLength: 1
                      type: string
                    type: array
                type: object
                description: Settings for every task that does not give its own. `env`, `params` and `podTemplate` are merged.
              chains:
                description: Sequences of names and lists of names. Two lists in a row are paired up, as by Airflow's `chain`.
                items:
                  items:
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  type: array
                type: array
              crossDownstream:
                description: Dependencies from each of some tasks to each of others.
                items:
                  properties:
                    from:
                      description: Each of these comes before each of `to`.
                      items:
                        maxLength: 250
                        pattern: ^[A-Za-z0-9_.-]+$
                        type: string
                      type: array
                    to:
                      description: Each of these comes after each of `from`.
                      items:
                        maxLength: 250
                        pattern: ^[A-Za-z0-9_.-]+$
                        type: string
                      type: array
                  required:
                  - from
                  - to
                  type: object
                type: array
              groups:
                description: 'Groups that are mapped: each item goes through the group''s tasks by itself.'
                items:
                  properties:
                    name:
                      description: Unique in the Dag.
                      maxLength: 250
                      pattern: ^[A-Za-z0-9_.-]+$
                      type: string
                    expand:
                      description: 'Run once per item: each name has a list, or a template that gives one. Several names give
                        every combination, and the last name in alphabetical order varies fastest, since Kubernetes keeps
                        no other order.'
                      minProperties: 1
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    expandItems:
                      description: Run once per object of this list, or of the list that this template gives.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    maxParallel:
                      description: How many items may be on their way through the group at once.
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              taskGroups:
                additionalProperties:
                  items:
                    maxLength: 250
                    pattern: ^[A-Za-z0-9_.-]+$
                    type: string
                  type: array
                description: Further tasks of each group, for another Dag's `wait.dag.group`.
                type: object
              params:
                additionalProperties:
                  properties:
                    default:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      description: The value where a run gives none. A param without one is required, unless it is `optional`.
                    optional:
                      description: 'The value is null where a run gives none. `kubectl apply` would drop a `default: null`.
                        Default: `false`.'
                      type: boolean
                    schema:
                      description: A JSON Schema that values must meet.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    description:
                      description: What the param is for.
                      type: string
                  type: object
                description: What a run can be given.
                type: object
              extraParams:
                description: 'Let a run give params that are not declared. Default: `false`.'
                type: boolean
              results:
                description: What a run gives back, with templates that are rendered when it succeeds. A single expression
                  keeps its type.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              runIds:
                description: 'The `run_id` that tasks see: the DagRun''s name, or `scheduled__TIME` and the like, as that
                  Airflow has it. Default: `name`.'
                enum:
                - name
                - airflow2
                - airflow3
                type: string
              schedule:
                anyOf:
                - required:
                  - cron
                - required:
                  - every
                - required:
                  - once
                - required:
                  - assets
                properties:
                  cron:
                    description: A cron line or a preset such as `@daily`, or a list of them. A time that several lines share
                      fires once.
                    items:
                      type: string
                    maxItems: 20
                    minItems: 1
                    x-kubernetes-preserve-unknown-fields: true
                  every:
                    description: A fixed interval, counted from `start`.
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  once:
                    description: '`true` to run once at `start`, or the time at which to run once.'
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)? ?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])?)?$
                    x-kubernetes-preserve-unknown-fields: true
                  assets:
                    anyOf:
                    - required:
                      - all
                    - required:
                      - any
                    properties:
                      all:
                        description: Run once each of these has been updated. Each is an asset's name, or another `all` or
                          `any`.
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                        minItems: 1
                        type: array
                      any:
                        description: Run when one of these is updated. Each is an asset's name, or another `all` or `any`.
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                        minItems: 1
                        type: array
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of all, any
                      rule: '(has(dyn(self).all) ? 1 : 0) + (has(dyn(self).any) ? 1 : 0) <= 1'
                    description: Run when tasks or AssetUpdates of the namespace update these assets, besides any runs by
                      the clock.
                  start:
                    description: The earliest logical date.
                    maxLength: 40
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)? ?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])?)?$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a day of the calendar, written as 2026-03-01, or a time such as 2026-03-01T06:30:00Z
                      rule: size(self) >= 10 && !self.startsWith('0000') && !format.date().validate(self.substring(0, 10)).hasValue()
                  end:
                    description: The latest logical date.
                    maxLength: 40
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)? ?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])?)?$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a day of the calendar, written as 2026-03-01, or a time such as 2026-03-01T06:30:00Z
                      rule: size(self) >= 10 && !self.startsWith('0000') && !format.date().validate(self.substring(0, 10)).hasValue()
                  since:
                    description: Runs that were due before this time are left to a Backfill. `applied` is when the Dag was
                      first applied.
                    maxLength: 40
                    pattern: ^applied$|^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?
                      ?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])?)?$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a day of the calendar, written as 2026-03-01, or a time such as 2026-03-01T06:30:00Z,
                        or applied
                      rule: self == 'applied' || (size(self) >= 10 && !self.startsWith('0000') && !format.date().validate(self.substring(0,
                        10)).hasValue())
                  delay:
                    description: 'How long after its interval''s end a run starts. Default: `0s`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  catchup:
                    description: 'Run every missed interval, and not only the latest. Default: `false`.'
                    type: boolean
                  window:
                    description: '`interval`: a run covers the interval that has just ended. `instant`: it stands for its
                      firing time. Default: `interval`.'
                    enum:
                    - interval
                    - instant
                    type: string
                  timeZone:
                    description: The zone of the cron line and the schedule's times, if it is not the Dag's.
                    maxLength: 100
                    type: string
                    x-kubernetes-validations:
                    - message: no such time zone. Use a name such as Europe/Berlin or UTC
                      rule: self.matches('^[A-Z][^:]*$') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self)
                        >= 0
                type: object
                x-kubernetes-validations:
                - message: set exactly one of cron, every, once, or assets with at most one of those
                  rule: '(has(dyn(self).cron) ? 1 : 0) + (has(dyn(self).every) ? 1 : 0) + (has(dyn(self).once) ? 1 : 0) <=
                    1'
                description: When runs start by themselves.
              triggers:
                description: Webhooks that start a run. `dagwright server` receives them.
                items:
                  properties:
                    name:
                      description: The last part of its address, `/hooks/NAMESPACE/DAG/NAME`.
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$
                      type: string
                    when:
                      description: A condition on `body`, `headers` and `query`. A request for which it is false starts no
                        run.
                      type: string
                    params:
                      description: The run's params, with templates over the same names. A single expression keeps its type.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    secretKey:
                      description: The key of the sender's token in the Secret `dagwright-webhooks`. By default `DAG.NAME`.
                      maxLength: 253
                      pattern: ^[A-Za-z0-9_.-]+$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              timeZone:
                description: 'The zone of `ds`, `ts`, and dates that are written without one. Default: `UTC`.'
                maxLength: 100
                type: string
                x-kubernetes-validations:
                - message: no such time zone. Use a name such as Europe/Berlin or UTC
                  rule: self.matches('^[A-Z][^:]*$') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self)
                    >= 0
              suspend:
                description: 'Start no runs. Those that have started go on. Default: `false`.'
                type: boolean
              startSuspended:
                description: 'A new Dag is suspended until `suspend` is set to false. No effect on a Dag that has been active.
                  Default: `false`.'
                type: boolean
              maxActiveRuns:
                description: 'How many runs may be running at once. A Backfill has a limit of its own. Default: `16`.'
                maximum: 2147483647
                minimum: 1
                type: integer
              maxActiveTasks:
                description: How many task pods may exist at once, over all runs.
                maximum: 2147483647
                minimum: 1
                type: integer
              maxActiveTasksPerRun:
                description: How many task pods each run may have at once.
                maximum: 2147483647
                minimum: 1
                type: integer
              timeout:
                description: How long a run may take before its tasks are stopped and it fails.
                pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                type: string
              failFast:
                description: 'Once a task has failed for good, fail those that run and skip the rest. Teardowns and `finally`
                  tasks run. Default: `false`.'
                type: boolean
              deadline:
                description: How long after it was due a run counts as late. It gets an Event and a condition, and goes on.
                pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                type: string
              notify:
                description: Whom to tell of failures and other events. A Notifier does the same for many Dags.
                items:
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
                      description: 'The Secret whose `uri` is the receiver: an address that Apprise knows, or any other `http`
                        or `https` one.'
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
                      description: A template for the text. By default it names the Dag, the run, the tasks, the cause and
                        the command to run.
                      maxLength: 2000
                      type: string
                    tasks:
                      description: Tell of `taskFailed`, `taskRetry` and `approval` only for these tasks. By default, for
                        all.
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
                  required:
                  - connection
                  type: object
                maxItems: 30
                type: array
              files:
                additionalProperties:
                  type: string
                description: Text files, by path, that every task can read under `$DAG_FILES`.
                type: object
                x-kubernetes-validations:
                - message: each key must be a plain relative path, such as sql/load.sql
                  rule: self.all(path, !('/' + path + '/').matches('^/[.][.]|/[.]{0,2}/'))
              workspace:
                properties:
                  size:
                    description: How large the volume is, such as `10Gi`.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?([kMGTP]|[KMGTP]i)$
                    type: string
                  storageClassName:
                    description: By default, the cluster's default class.
                    type: string
                  accessMode:
                    description: 'With `ReadWriteOnce`, the pods that a run has at one time share a node. Default: `ReadWriteOnce`.'
                    enum:
                    - ReadWriteOnce
                    - ReadWriteMany
                    type: string
                required:
                - size
                type: object
                description: Gives each run a volume, which its tasks share at `$DAG_WORKSPACE`. It goes with the DagRun.
              assetUris:
                additionalProperties:
                  maxLength: 1500
                  minLength: 1
                  type: string
                description: The URIs of its assets, by name. An update also reaches the Dags that know the asset by the other.
                type: object
              xcomReaders:
                description: The other Dags of the namespace whose tasks may pull this one's XComs, by name or `dagId`. `*`
                  is all of them.
                items:
                  maxLength: 253
                  type: string
                maxItems: 100
                type: array
              retention:
                properties:
                  runs:
                    description: 'How many finished DagRuns to keep, of those that Dagwright created. Default: `50`.'
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  history:
                    description: How long to keep a finished run's tasks and XComs, and its DagRun if Dagwright created it.
                      By default 30d.
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  logs:
                    description: How long to keep its logs. By default as long as its history.
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                type: object
                description: How long finished runs are kept.
              dagId:
                description: The id that tasks see, where it differs from the resource's name.
                maxLength: 250
                pattern: ^[A-Za-z0-9_.-]+$
                type: string
              description:
                description: What the Dag is for.
                type: string
              docs:
                description: Its documentation, as Markdown.
                type: string
              tags:
                description: Words by which lists of Dags and runs can be filtered.
                items:
                  maxLength: 100
                  minLength: 1
                  type: string
                maxItems: 50
                type: array
              source:
                properties:
                  file:
                    description: The file's name. It is a key of `files` if tasks need the file.
                    type: string
                  text:
                    description: The file's text, if `files` does not have it.
                    type: string
                required:
                - file
                type: object
                description: 'Set by `dagwright compile`: the Python file that declares the Dag. It is only shown.'
              trial:
                description: 'Set by `dagwright run --cluster`. The Dag is not scheduled or found by its `dagId`, and no asset
                  or Notifier hears of it. Default: `false`.'
                type: boolean
            required:
            - tasks
            type: object
            description: The workflow.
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
              tasks:
                description: How many tasks the Dag has.
                type: integer
              schedule:
                description: The schedule, in short.
                type: string
              nextRun:
                description: When the next scheduled run is due.
                type: string
              watermark:
                description: The schedule has run up to here, and never goes back.
                type: string
              scheduledSince:
                description: 'When the Dag was first seen with a schedule. `since: applied` stands for this time.'
                type: string
              awaitsResume:
                description: True while `startSuspended` holds the Dag, and false once the Dag has been active.
                type: boolean
              lastRun:
                description: The run that finished last.
                type: string
              lastResult:
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                - Cancelled
                type: string
                description: How that run ended.
              failing:
                description: True from the failure of a run until one that began as late, or a retry, succeeds.
                type: boolean
              templates:
                additionalProperties:
                  type: string
                description: The TaskTemplates that it uses, each with a digest of its spec.
                type: object
            type: object
            description: Whether the Dag can run, and how it last did.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dagruns.dagwright.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backfills.dagwright.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.dagwright.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notifiers.dagwright.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assetupdates.dagwright.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tasktemplates.dagwright.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: dagwright.dev
  scope: Namespaced
  names:
    kind: TaskTemplate
    plural: tasktemplates
    singular: tasktemplate
    shortNames:
    - dtemplate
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
    - name: Description
      type: string
      jsonPath: .spec.description
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A task that several Dags of a namespace share.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              task:
                properties:
                  triggerRule:
                    enum:
                    - all_success
                    - all_failed
                    - all_done
                    - all_done_min_one_success
                    - all_skipped
                    - one_success
                    - one_failed
                    - one_done
                    - none_failed
                    - none_failed_min_one_success
                    - none_skipped
                    - always
                    type: string
                    description: 'Which states of its upstream tasks let the task run, as in Airflow. Default: `all_success`.'
                  dependsOnPast:
                    description: 'Wait until the same task of the previous run has succeeded or was skipped. Default: `false`.'
                    type: boolean
                  when:
                    description: A template. The task is skipped if it gives a false or empty value, or the text `false`.
                    x-kubernetes-preserve-unknown-fields: true
                  skipOnExitCode:
                    description: 'The exit code, or list of codes, that skips the task. Default: `99`.'
                    items:
                      maximum: 255
                      minimum: 1
                      type: integer
                    maximum: 255
                    minimum: 1
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  failOnExitCode:
                    description: The exit code, or list of codes, that fails the task without a retry.
                    items:
                      maximum: 255
                      minimum: 1
                      type: integer
                    maximum: 255
                    minimum: 1
                    nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                  maxParallel:
                    description: How many instances of a mapped task may run at once.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  maxActive:
                    description: How many of the task's pods may run at once, over all runs of the Dag.
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  retries:
                    description: 'How often a failed task is tried again. Default: `0`.'
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  retryDelay:
                    description: 'The wait before the first retry. Default: `10s`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  retryBackoff:
                    description: 'The factor by which that wait grows with each retry. Default: `1`.'
                    maximum: 1000
                    minimum: 1
                    type: number
                  maxRetryDelay:
                    description: 'The longest wait before a retry. Default: `1d`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  disruptionRetries:
                    description: How often an evicted or lost try is repeated, on top of `retries`. 3 if `retries` is above
                      0, otherwise 0.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  timeout:
                    description: How long a try may take, from its container's start or from the start of its wait.
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  startTimeout:
                    description: 'How long a pod may take from getting a node to starting its container. Default: `10m`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  queueTimeout:
                    description: 'How long a pod may wait for quota or a node. Default: `1d`.'
                    pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                    type: string
                  sensor:
                    properties:
                      interval:
                        description: 'How long to wait between polls. Default: `1m`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      backoff:
                        description: 'The factor by which that wait grows with each poll. Default: `1`.'
                        maximum: 1000
                        minimum: 1
                        type: number
                      maxInterval:
                        description: 'The longest wait between polls. Default: `1d`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      timeout:
                        description: 'When to give up, counted from the first poll. Giving up is not retried. Default: `7d`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      softFail:
                        description: 'Skip the task on giving up, and do not fail it. Default: `false`.'
                        type: boolean
                    type: object
                    description: 'Poll: exit code 75, or a false Python result, means to ask again later, with no pod in between.
                      On a `wait` task, only its `timeout` and `softFail` count.'
                  pool:
                    description: The Pool whose slots the task takes while its pod exists. A template.
                    type: string
                  poolSlots:
                    description: 'How many slots it takes. Default: `1`.'
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  priority:
                    description: 'Tasks with a higher one go first, within a Dag and within a Pool. Default: `0`.'
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  prestart:
                    description: 'Start a Python task''s pod while its upstream tasks still run. Its code starts only when
                      the task is due. Default: `false`.'
                    type: boolean
                  reuse:
                    description: 'Let tasks whose pods would be the same take turns in one, each try in a new process. `true`,
                      `false`, or an object such as `{across: dag, idle: 5m}`. For `python`, `sql` and `http` tasks, and scripts
                      if the image has Python.'
                    properties:
                      across:
                        description: 'With `dag`, a pod also serves other runs of the same version of the Dag. Default: `run`.'
                        enum:
                        - run
                        - dag
                        type: string
                      idle:
                        description: 'How long a pod waits for its next try, up to a day. Without `across: dag`, it also goes
                          when its run ends. Default: `2m`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      imports:
                        description: More modules to import once in each pod. Their top-level code must be fit to share between
                          tries.
                        items:
                          maxLength: 200
                          pattern: ^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$
                          type: string
                        maxItems: 100
                        type: array
                    x-kubernetes-preserve-unknown-fields: true
                  image:
                    description: The container image, a template. By default Dagwright's own.
                    type: string
                  requirements:
                    description: Packages that pip installs in each pod of a `python` or `sql` task, as lines of a requirements
                      file.
                    items:
                      maxLength: 10000
                      type: string
                    maxItems: 1000
                    type: array
                  env:
                    description: 'Environment variables: each name has a template, or a reference such as `{secretKeyRef:
                      {name, key}}`.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  envFrom:
                    description: Whole Secrets and ConfigMaps to put in the environment, as in a pod.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: 'What the task is sure to get, such as `cpu: 500m`. The values are templates.'
                        type: object
                      limits:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: 'What it may not exceed, such as `memory: 1Gi`. The values are templates.'
                        type: object
                    type: object
                    description: CPU, memory and other resources.
                  connections:
                    description: Secrets to pass as `DAG_CONN_<NAME>_<KEY>`.
                    items:
                      type: string
                    type: array
                  optionalConnections:
                    description: Like `connections`, but the task also starts where one of these Secrets does not exist.
                    items:
                      type: string
                    type: array
                  serviceAccountName:
                    description: The pod's ServiceAccount. Without one, the pod gets no Kubernetes token. A `resource` task
                      acts as this account, or else as `default`.
                    type: string
                  podTemplate:
                    description: '`metadata` and `spec` to merge into the pod by Kubernetes'' rules. The task''s container
                      is `main`. Labels, annotations, a `subPath`, and containers'' `env` values and `resources` may be templates.'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  params:
                    description: Params for this task alone. They override the Dag's defaults, and a run's own params override
                      them.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  returns:
                    description: 'How to read `$DAG_RETURN`. `lastLine` takes the last line of output instead, and `none`
                      stores nothing. Default: `text`.'
                    enum:
                    - text
                    - json
                    - lastLine
                    - none
                    type: string
                  multipleOutputs:
                    description: 'Also store each key of the returned object as an XCom. Default: `false`.'
                    type: boolean
                  outlets:
                    description: The assets that the task updates when it succeeds. `alias:NAME` stands for those that its
                      code adds to it.
                    items:
                      maxLength: 1500
                      minLength: 1
                      type: string
                    type: array
                  description:
                    description: What the task is for.
                    type: string
                  docs:
                    description: Its documentation, as Markdown.
                    type: string
                  command:
                    description: The program and its arguments, as templates. No shell is involved.
                    items:
                      type: string
                    minItems: 1
                    type: array
                  args:
                    description: More arguments, as templates. Alone, they go to the image's entrypoint.
                    items:
                      type: string
                    type: array
                  envValues:
                    description: A template that gives an object, whose entries become environment variables. `env` overrides
                      them.
                    type: string
                  expandVariables:
                    description: 'Let Kubernetes replace `$(NAME)` and `$$` in `command`, `args` and `env`, though never in
                      a template''s value. Default: `false`.'
                    type: boolean
                  returnFile:
                    description: Where a `command` writes its result as JSON, in place of `$DAG_RETURN`. It may be as large
                      as any XCom. Its folder is an empty volume, and the pod gets a small sidecar.
                    maxLength: 200
                    pattern: ^(/[\w-][\w.-]*){2,}$
                    type: string
                  script:
                    description: A template, run by `sh -e` or by the interpreter on its `#!` line.
                    type: string
                  python:
                    properties:
                      source:
                        description: The text of a Python module. It is never a template.
                        type: string
                      file:
                        description: A key of the Dag's `files` that holds the module.
                        type: string
                      function:
                        description: 'The function to call. Arguments named after context values, such as `ds` or `ti`, are
                          filled in. Default: `main`.'
                        type: string
                      kwargs:
                        description: Keyword arguments. Their values are templates.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      declaredTask:
                        description: 'Set by `dagwright compile`: run this task of the DAG that the module declares, in place
                          of `function`.'
                        maxLength: 250
                        pattern: ^[A-Za-z0-9_.-]+$
                        type: string
                      otherInterpreter:
                        description: 'Set by `dagwright compile`: the task calls its function in another process, and only
                          that has `requirements`. Default: `false`.'
                        type: boolean
                      runsBash:
                        description: 'Set by `dagwright compile`: the declared task''s `bash_command` runs in the pod''s own
                          environment. Default: `false`.'
                        type: boolean
                      airflow:
                        description: 'Set by `dagwright compile`: the version of Airflow whose behaviour the declared task
                          expects.'
                        enum:
                        - 2
                        - 3
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of source, file
                      rule: '(has(self.source) ? 1 : 0) + (has(self.file) ? 1 : 0) == 1'
                    description: Call a Python function, in any image that has Python 3.9 or later.
                  sql:
                    properties:
                      connection:
                        description: The Secret that says which database to use. A template, restricted as `image` is.
                        type: string
                      statements:
                        description: Run in one transaction, unless `autocommit` is set.
                        items:
                          type: string
                        minItems: 1
                        type: array
                      parameters:
                        description: Bound to `:name` in the statements. Their values are templates.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      autocommit:
                        description: 'Commit each entry of `statements` by itself, as VACUUM and the like need. Default: `false`.'
                        type: boolean
                      result:
                        description: 'What it returns: the last entry''s rows or else its row count, only its rows, or a list
                          of each entry''s rows. Default: `last`.'
                        enum:
                        - last
                        - lastRows
                        - eachRows
                        type: string
                      tuples:
                        description: 'Give each row to Python as a tuple, and not as a list. Default: `false`.'
                        type: boolean
                      database:
                        description: The database to use, in place of the connection's.
                        type: string
                    required:
                    - connection
                    - statements
                    type: object
                    description: Run statements in a database.
                  http:
                    properties:
                      connection:
                        description: The Secret that has the service's address and credentials. A template, restricted as
                          `image` is.
                        type: string
                      url:
                        description: The address, for a service that needs no credentials. A template, whose host is restricted
                          as `image` is.
                        type: string
                      method:
                        description: By default GET, or POST if there is a body.
                        enum:
                        - GET
                        - HEAD
                        - POST
                        - PUT
                        - PATCH
                        - DELETE
                        - OPTIONS
                        type: string
                      path:
                        description: Added to the address. A template, whose values are percent-encoded.
                        type: string
                      query:
                        description: The query's parameters. Their values are templates. A list repeats its name, and a null
                          leaves it out.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      headers:
                        description: Headers to add or replace. Their values are templates.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      json:
                        description: Data to send as JSON. Its texts are templates.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      body:
                        description: Text to send, in place of `json`. A template.
                        type: string
                      expect:
                        description: The status that counts as success, or a list such as `[2xx, 409]`. By default any 2xx.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      until:
                        description: A template on `response.status`, `.headers`, `.json` and `.text`. While it is false a
                          sensor polls, and any other task fails.
                        type: string
                      timeout:
                        description: How long one request may take, to the end of the answer. By default the connection's,
                          the task's, or 1m.
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of connection, url
                      rule: '(has(self.connection) ? 1 : 0) + (has(self.url) ? 1 : 0) == 1'
                    description: Call a service, and return the body of its answer.
                  resource:
                    properties:
                      manifest:
                        description: The Kubernetes object. Its values are templates, other than `apiVersion` and `kind`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      action:
                        description: '`create` makes an object for each try. `apply` and `patch` change the one that the manifest
                          names, and never delete it. Default: `create`.'
                        enum:
                        - create
                        - apply
                        - patch
                        type: string
                      success:
                        description: A template on `resource` that ends the wait with success. By default, the kind's own
                          sign of it.
                        type: string
                      failure:
                        description: A template on `resource` that fails the try. It is asked before `success`.
                        type: string
                      result:
                        description: The return value, with templates on `resource`. By default, the object's name.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      keep:
                        description: When a created object stays after it has ended, until its DagRun is deleted. By default
                          `onSuccess`, and `never` for a RayJob. A cancel or a timeout always deletes it.
                        enum:
                        - never
                        - onSuccess
                        - always
                        type: string
                    required:
                    - manifest
                    type: object
                    description: Create or change a Kubernetes object, such as a Job, and wait for it, with no pod of Dagwright's.
                  wait:
                    properties:
                      duration:
                        description: Wait this long.
                        type: string
                      until:
                        description: Wait until this time.
                        type: string
                      approval:
                        properties:
                          message:
                            description: What the approver is asked.
                            type: string
                          onReject:
                            description: 'What a rejection makes of the task. Default: `fail`.'
                            enum:
                            - fail
                            - skip
                            type: string
                        type: object
                        description: Wait until someone approves or rejects.
                      dag:
                        properties:
                          name:
                            description: A Dag in the same namespace.
                            type: string
                          task:
                            description: Wait for this task, and not for the whole run. A mapped one has the state that sums
                              up its instances.
                            type: string
                          tasks:
                            description: 'Wait for every instance of each of these tasks: a list, or a template that gives
                              one.'
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          group:
                            description: Wait for every instance of each task of this group. Those whose names start with
                              `GROUP.` are in it too.
                            type: string
                          offset:
                            description: 'How much earlier the other run''s logical date is, as a duration. Start it with
                              `-` for a later one. Default: `0s`.'
                            type: string
                          logicalDates:
                            description: 'Wait for the runs of all these times, in place of the run''s own: a list, or a template
                              that gives one.'
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          states:
                            description: 'The states that end the wait with success. Only a whole run can be waited for as
                              `running`. Default: `["success"]`.'
                            items:
                              enum:
                              - success
                              - failed
                              - skipped
                              - upstream_failed
                              - cancelled
                              - running
                              type: string
                            minItems: 1
                            type: array
                          failedStates:
                            description: The states that fail the task. On any other it goes on waiting, since that run may
                              be retried.
                            items:
                              enum:
                              - success
                              - failed
                              - skipped
                              - upstream_failed
                              - cancelled
                              - running
                              type: string
                            type: array
                          skippedStates:
                            description: The states that skip the task.
                            items:
                              enum:
                              - success
                              - failed
                              - skipped
                              - upstream_failed
                              - cancelled
                              - running
                              type: string
                            type: array
                          mustExist:
                            description: 'Fail at once if the Dag, or one of those tasks, does not exist. Default: `false`.'
                            type: boolean
                        required:
                        - name
                        type: object
                        description: Wait for another Dag's newest run with the same logical date.
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of duration, until, approval, dag
                      rule: '(has(self.duration) ? 1 : 0) + (has(self.until) ? 1 : 0) + (has(self.approval) ? 1 : 0) + (has(self.dag)
                        ? 1 : 0) == 1'
                    description: Wait, with no pod.
                  trigger:
                    properties:
                      dag:
                        description: The Dag to start, in the same namespace.
                        type: string
                      params:
                        description: The new run's params, or a template that gives them.
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      logicalDate:
                        description: The new run's logical date. By default, the time at which it is created.
                        type: string
                      wait:
                        description: 'Wait for the run and take its outcome. Cancelling the task then cancels that run. Default:
                          `false`.'
                        type: boolean
                      runId:
                        description: The `run_id` that the new run's tasks see. By default, the name of its DagRun.
                        type: string
                      ifExists:
                        description: What to do if the Dag has a run with that `runId` or `logicalDate`. `reset` runs it again,
                          with its own params. By default the task fails if it has a `runId`, and otherwise starts one more
                          run.
                        enum:
                        - fail
                        - skip
                        - reset
                        type: string
                      failIfSuspended:
                        description: 'Fail, and start no run, if the Dag is suspended. Default: `false`.'
                        type: boolean
                      states:
                        description: 'With `wait`, the run''s states that end the task with success. Default: `["success"]`.'
                        items:
                          enum:
                          - queued
                          - running
                          - success
                          - failed
                          - cancelled
                          type: string
                        minItems: 1
                        type: array
                      failedStates:
                        description: With `wait`, the states that fail it, even if `states` has them. By default, the ends
                          that `states` lacks.
                        items:
                          enum:
                          - queued
                          - running
                          - success
                          - failed
                          - cancelled
                          type: string
                        type: array
                    required:
                    - dag
                    type: object
                    description: Start a run of another Dag, with no pod.
                  empty:
                    description: 'Do nothing, with no pod: a point at which to join or split. Default: `false`.'
                    type: boolean
                  inputs:
                    description: Files to put under `$DAG_INPUTS`, by name. Each is a template that gives an output, or a
                      list or mapping of them.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  outputs:
                    description: The files or folders that the task leaves under `$DAG_OUTPUTS`. Each is stored, as the XCom
                      of its name.
                    items:
                      pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}$
                      type: string
                    maxItems: 100
                    type: array
                  cache:
                    properties:
                      ttl:
                        description: 'For how long after a success it is reused. Default: `7d`.'
                        pattern: ^(0|(([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)){1,6})$
                        type: string
                      key:
                        description: A template for all else that the result depends on. Without it, that is every param and
                          the run's interval.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    description: Reuse an earlier success that had the same definition, code, image, rendered fields and upstream
                      values.
                type: object
                x-kubernetes-validations:
                - message: a task needs exactly one of command (or args), script, python, sql, http, resource, wait, trigger
                    and empty
                  rule: '(has(self.command) || has(self.args) ? 1 : 0) + (has(self.empty) && self.empty ? 1 : 0) + (has(self.script)
                    ? 1 : 0) + (has(self.python) ? 1 : 0) + (has(self.sql) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.resource)
                    ? 1 : 0) + (has(self.wait) ? 1 : 0) + (has(self.trigger) ? 1 : 0) == 1'
                description: What the task does, with the fields of a Dag's task. Its name and its place in the Dag are the
                  Dag's to give.
              params:
                additionalProperties:
                  properties:
                    default:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      description: The value where a run gives none. A param without one is required, unless it is `optional`.
                    optional:
                      description: 'The value is null where a run gives none. `kubectl apply` would drop a `default: null`.
                        Default: `false`.'
                      type: boolean
                    schema:
                      description: A JSON Schema that values must meet.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    description:
                      description: What the param is for.
                      type: string
                  type: object
                description: What a task can give under `with`. The template reads them as it would a Dag's params.
                type: object
              description:
                description: What the template is for.
                type: string
            required:
            - task
            type: object
            description: The task, and its params.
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
            type: object
            description: Whether Dags can use it.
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
{{- end }}
