{{/* All that podfit reads. Takes the root context and the verbs. */}}
{{- define "podfit.readRules" -}}
{{- $verbs := last . -}}
# Without these there is no diagnosis. Every rule below is optional.
- apiGroups: [""]
  resources: [pods, nodes]
  verbs: {{ $verbs }}
- apiGroups: [""]
  resources: [events, namespaces, limitranges, resourcequotas, persistentvolumeclaims, persistentvolumes, services, serviceaccounts]
  verbs: {{ $verbs }}
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets, daemonsets]
  verbs: {{ $verbs }}
- apiGroups: [batch]
  resources: [jobs, cronjobs]
  verbs: {{ $verbs }}
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: {{ $verbs }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: {{ $verbs }}
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: {{ $verbs }}
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses, podgroups, workloads]
  verbs: {{ $verbs }}
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: {{ $verbs }}
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
  verbs: {{ $verbs }}
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: {{ $verbs }}
- apiGroups: [karpenter.sh]
  resources: [nodepools, nodeclaims]
  verbs: {{ $verbs }}
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads, localqueues, clusterqueues, cohorts, resourceflavors, admissionchecks, workloadpriorityclasses]
  verbs: {{ $verbs }}
- apiGroups: [scheduling.x-k8s.io]
  resources: [podgroups]
  verbs: {{ $verbs }}
- apiGroups: [scheduling.volcano.sh]
  resources: [podgroups, queues]
  verbs: {{ $verbs }}
# By name, and not through a Role in kube-system, which GKE Autopilot refuses.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ (first .).Values.autoscalerStatus.name | quote }}]
  verbs: {{ $verbs }}
{{- end }}
