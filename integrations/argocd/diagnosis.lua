-- Argo CD's health check for a SchedulingDiagnosis or a WorkloadDiagnosis.
local status = obj.status or {}
local message = status.answer or status.summary or "podfit has not written a status yet"
if status.outlook == "NeedsChange" or status.outlook == "NeedsCapacity" then
  return { status = "Degraded", message = message }
end
return { status = "Progressing", message = message }
