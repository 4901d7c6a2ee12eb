-- Argo CD's health check for a WorkloadRisk. One exists only while its workload is at risk.
local status = obj.status or {}
local risks = {}
for index, risk in ipairs(status.risks or {}) do
  risks[index] = (risk.check or "Risk") .. ": " .. (risk.summary or risk.cause or "")
end
if #risks == 0 then
  return { status = "Progressing", message = "podfit has not written a status yet" }
end
return { status = "Degraded", message = table.concat(risks, " ") }
