# Merge this into Argo CD's own ConfigMap. One check serves all of Dagwright's kinds.
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd}
data:
  resource.customizations: |
    "dagwright.dev/*":
      health.lua: |
        local conditions = {}
        for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
          conditions[condition.type] = condition
        end
        local function holds(name)
          return conditions[name] ~= nil and conditions[name].status == "True"
        end
        local message = conditions.Ready and conditions.Ready.message or ""

        if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
          return {status = "Progressing", message = "Waiting for the Dagwright operator"}
        elseif holds("Stalled") then
          return {status = "Degraded", message = conditions.Stalled.message}
        elseif obj.spec.suspend and not holds("Finished") then
          return {status = "Suspended", message = message}
        elseif holds("Reconciling") then
          return {status = "Progressing", message = message}
        end
        return {status = holds("Ready") and "Healthy" or "Degraded", message = message}
