# Copy this file into k9s's folder of plugins, by default ~/.config/k9s/plugins/.
#
# k9s pastes its variables into `args` as they are, so each is an argument and none is part of the script.
plugins:
  podfit-status:
    shortCut: Shift-Y
    description: Why short of pods
    scopes: [deployments, statefulsets, daemonsets, jobs, cronjobs, pods]
    command: sh
    args:
      - -c
      - &run '[ -z "$1" ] || export KUBECONFIG="$1"; shift; CLICOLOR_FORCE=1 podfit "$@" 2>&1 | less -R -+F'
      - sh
      - $KUBECONFIG
      - status
      - $RESOURCE_NAME/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
  podfit-explain:
    shortCut: Shift-E
    description: Why Pending
    scopes: [deployments, statefulsets, daemonsets, jobs, cronjobs, pods]
    command: sh
    args: [-c, *run, sh, $KUBECONFIG, explain, $RESOURCE_NAME/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT]
  podfit-audit:
    shortCut: Shift-B
    description: What would break
    scopes: [deployments, statefulsets, daemonsets, cronjobs]
    command: sh
    args: [-c, *run, sh, $KUBECONFIG, audit, $RESOURCE_NAME/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT]
