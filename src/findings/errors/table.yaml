# What an error of another program comes to, and what to do about it. ../errors.rs reads this file.
#
# An error has the first of the `classes` that it matches, and in its layer the first of the `cases` whose `when` holds.
# Patterns are regular expressions, in any letter case. A `{name}` is a group of the case's pattern, or something that
# the layer's rule has found in the objects. A case or a piece of advice that needs an absent name is left out.

classes:
  - [RateLimited, 'toomanyrequests|too many requests|rate ?limit|rate exceeded|throttl|RequestLimitExceeded']
  - [PlainHttp, 'http response to https client|does not look like a tls handshake']
  - [Expired, 'certificate has expired|certificate.* not yet valid']
  - [WrongName, 'certificate is valid for|any IP SANs|not valid for any names|legacy Common Name']
  - [Untrusted, 'x509:|tls: ']
  - [NoSpace, 'no space left on device|disk quota exceeded|not enough space on the disk']
  - [NoMemory, 'oom-killed|cannot allocate memory|out of memory']
  - [NoHandles, 'too many open files|resource temporarily unavailable']
  - [NoSuchHost, 'no such host|server misbehaving|name resolution|resolve (server|address)|not known|lookup \S+ on |lookup \S+ (try again|i/o)']
  - [Refused, 'connection refused']
  - [Timeout, 'time-?out\b[^=]|timeout$|timed out|deadline ?exceeded|no route to host|network is unreachable|host is down']
  - [Broken, 'connection reset|\bEOF\b|broken pipe|\b50[0-4] [a-z]|bad gateway|service unavailable|dial tcp']
  - [Unauthorized, 'unauthori[sz]ed|not authori[sz]ed|forbidden|denied|no basic auth|authentication (required|failed)|authorization ?failed|permission']
  - [NotFound, 'not ?found|(manifest|name) unknown|does not exist|no such file']

layers:
  Pull:
    headline: image cannot be pulled
    cases:
      - when: {says: 'InvalidImageName|invalid reference format'}
        headline: image name is not valid
        fault: that is not a valid image name
        blames: Workload
        advice:
          - FixImage: Correct the image of container {container} in {template}.
      - when: {says: 'ErrImageNeverPull'}
        headline: image is not on the node
        fault: it is not on the node, and its pull policy is Never
        blames: Workload
        advice:
          - FixImage: Load the image under this very name into the container runtime of {nodes}, or set imagePullPolicy IfNotPresent in {template}.
      - when: {says: 'short.name'}
        headline: image name lacks its registry
        fault: the container runtime does not guess the registry of a short name
        blames: Workload
        advice:
          - FixImage: Write the image with its registry, such as docker.io/, in {template}.
      - when: {says: 'no match for platform|no matching manifest|no image found in|cannot be used on this platform'}
        headline: image lacks the node's architecture
        fault: it is not built for {platform}
        blames: Workload
        advice:
          - FixSelector: Keep the pods on nodes that can run the image, with the nodeSelector {working_platform} in {template}.
          - FixImage: Build the image for {platform} too, or use a tag that is.
          - FixSelector: Keep the pods off those nodes, with a nodeSelector on kubernetes.io/arch or kubernetes.io/os in {template}.
            when: {unless: working_platform}
      - when: {says: 'schema ?1|manifest\.v1\+(pretty)?jws'}
        headline: image has a format that is no longer read
        fault: it has the old format schema 1, which this container runtime no longer reads
        blames: Workload
        advice:
          - FixImage: Use a newer tag in {template}, or build and push the image again with a current tool.
      - when: {says: 'SignatureValidationFailed|source image rejected'}
        fault: the node's signature policy rejects it
        blames: Workload
        advice:
          - FixImage: Sign the image with a key that the nodes trust, or allow {registry} in their policy.
      - when: {says: 'pull QPS exceeded'}
        fault: the kubelet limits its own rate of pulls
        blames: Node
        may_pass: true
        advice:
          - Wait: Wait for the kubelet's next try. If it recurs, raise registryPullQPS and registryBurst in the kubelet's configuration.
      - when: {is: [RateLimited]}
        fault: '{registry} limits the rate of pulls'
        blames: Server
        may_pass: true
        advice:
          - FixImage: Pull with a login that has a higher limit at {registry}, or through a mirror.
          - Wait: Wait for the registry's allowance to return. The kubelet keeps trying.
      - when: {is: [PlainHttp]}
        headline: registry speaks plain HTTP
        fault: '{registry} speaks plain HTTP, and the container runtime expects HTTPS'
        blames: Server
        advice:
          - RepairNode: List {registry} as an insecure http:// registry in the container runtime of each node (hosts.toml for containerd), or serve it with TLS.
      - when: {is: [Expired]}
        fault: the certificate of {registry} has expired, by the node's clock
        blames: Server
        advice:
          - FixImage: Renew the certificate of registry {registry}. If it is valid, set the clock of {nodes}.
      - when: {is: [WrongName]}
        fault: the certificate of {registry} is for another name
        blames: Server
        advice:
          - FixImage: Give {registry} a certificate with that name among its SANs, or pull by a name that it has. A proxy or an ingress may be answering in its place.
      - when: {is: [Untrusted]}
        fault: the node does not trust the certificate of {registry}
        blames: Server
        advice:
          - RepairNode: Add the CA of {registry}, or of the proxy before it, to the container runtime's trusted certificates on each node. A pull secret does not do that.
      - when: {is: [NoSpace]}
        headline: no disk space for the image
        fault: the disk of {nodes} is full
        blames: Node
        advice:
          - RepairNode: Free or enlarge the disk that holds the images of {nodes}, or use a smaller image.
      - when: {is: [Refused, NoSuchHost], if: is_cluster_name}
        headline: the node cannot reach that registry name
        fault: the node pulls it, and to the node {registry} is not what it is to you or to a pod
        blames: Server
        advice:
          - FixImage: Name the registry by an address that the nodes resolve and reach, in {template}, or give their container runtime a mirror for {registry}. Nodes do not use the cluster's DNS, and localhost is the node itself.
      - when: {is: [NoSuchHost]}
        fault: the name of {registry}, or of a host behind it, does not resolve
        blames: Server
        may_pass: true
        advice:
          - FixNetwork: Check the DNS servers of {nodes}, which pulls use in place of the cluster's DNS. If {registry} is misspelt or has moved, correct the images.
      - when: {says: 'context canceled|failed to (copy|extract layer).*(deadline exceeded|unexpected EOF)'}
        headline: image pull does not end in time
        fault: the pull is cut off before it ends
        blames: Node
        may_pass: true
        advice:
          - FixImage: Pull the image onto {nodes} beforehand, make it smaller, or raise the runtime's pull timeout (the kubelet's runtimeRequestTimeout under Docker). Check the node's bandwidth and disk.
      - when: {is: [Timeout]}
        fault: '{registry} cannot be reached from {nodes}'
        blames: Server
        may_pass: true
        advice:
          - FixNetwork: 'Open the way from {nodes} to {registry}: the route or NAT gateway, the firewall, or the container runtime''s proxy settings. If it is open, the registry is down.'
      - when: {is: [Refused, Broken]}
        fault: '{registry} cannot be reached, or is down'
        blames: Server
        may_pass: true
        advice:
          - FixNetwork: Check that registry {registry} is up, and that no proxy or firewall cuts the nodes off. If it has moved, correct the images.
      - when: {is: [Unauthorized, NotFound], if: is_local_image}
        headline: image is on the node, and is pulled anyway
        fault: the node has it, but the pull policy is Always and {registry} does not give it
        blames: Workload
        advice:
          - FixImage: Set imagePullPolicy to IfNotPresent for container {container} in {template}. With the tag latest or none, it defaults to Always.
          - FixImage: Push the image to a registry that the nodes may read, and name it there.
      - when: {is: [Unauthorized]}
        headline: pull secret {absent_secret} does not exist
        fault: '{registry} wants a login, and pull secret {absent_secret} does not exist in this namespace'
        blames: Login
        advice:
          - FixImage: Create pull secret {absent_secret} in namespace {namespace}, or correct its name in {template}. A Secret of another namespace does not count.
      - &login
        when: {says: 'no basic auth'}
        fault: '{registry} does not authorize the pull'
        blames: Login
        advice:
          - FixImage: Add pull secret {working_secret} to imagePullSecrets in {template}. Other pods of this namespace pull from {registry} with it.
          - FixImage: The node sent no login. Check that pull secret {secrets} exists in this namespace, has the type kubernetes.io/dockerconfigjson, and lists exactly the host {registry}.
            when: {says: 'anonymous token|no basic auth'}
          - FixImage: Renew the login for {registry} in pull secret {secrets}, and check that it exists in this namespace and may read this repository.
          - FixImage: Let the nodes' own identity read the repository ({cloud_role}), or add a pull secret for {registry}.
            when: {unless: secrets}
          - FixImage: Add a pull secret for {registry} to the pods, or to their service account and then make them again.{none_named}
            when: {unless: secrets}
          - FixImage: Check the image's name. Many registries answer so for a repository that does not exist.
      - when: {says: 'pull access denied|requested access to the resource is denied'}
        headline: image is private or does not exist
        fault: '{registry} has no such repository, or wants a login for it'
        blames: Workload
        advice:
          - FixImage: '{other_node} has the image, so it may have been built there. Push it to a registry, or load it onto every node.'
          - FixImage: Correct the image of container {container} in {template}. A name without a registry is sought at docker.io.
          - FixImage: If the name is right, the repository is private. Check that pull secret {secrets} holds a valid login for {registry}.
          - FixImage: If the name is right, the repository is private. Add a pull secret for {registry} to the pods or their service account.
            when: {unless: secrets}
      - {<<: *login, when: {is: [Unauthorized]}}
      - when: {is: [NotFound]}
        headline: image {short_name} does not exist
        fault: the registry answers, and does not have it
        blames: Workload
        advice:
          - FixImage: 'Correct the image of container {container} in {template}. A vendor may have withdrawn the tag, or moved it to another repository.'
          - FixImage: 'If the image is your own, push that tag: the pods then start by themselves.'
          - FixImage: '{other_node} still has the image, so the tag was removed or never pushed. Push it from there, or find where its publisher has moved it.'
      - when: {says: 'ImageInspectError|unexpected commit digest|failed (size|precondition)|content digest.*not found|failed to (extract|register) layer'}
        fault: the container runtime of {nodes} cannot store or read it
        blames: Node
        advice:
          - RepairNode: Remove the image on {nodes} with crictl rmi, so that it is pulled afresh. If other nodes fail alike, build and push it again.
    otherwise:
      fault: the pull fails, and podfit cannot tell why
      may_pass: true
      advice:
        - ReadLogs: Pull the image on {nodes} with crictl pull, to see the whole error. Check its name, the pull secret, and the way to {registry}.
    advice:
      - FixImage: 'The node has the image already: imagePullPolicy IfNotPresent in {template} starts the pods without the registry.'
        when: {if: is_on_node, unless: is_local_image}

  Sandbox:
    headline: the pod's sandbox cannot be made
    cases:
      - when: {if: lacks_network}
        headline: the network plugin is not set up
        fault: the network plugin (CNI) has not set up {nodes}
        blames: Plugin
        advice:
          - FixNetwork: Install or repair the network plugin on {nodes}.
      - when: {says: 'no IP addresses available in range set: (?<range>[\w.:-]+)'}
        headline: no pod IP address is left
        fault: no pod IP address is left on {nodes}, in {range}
        blames: NodeRange
        advice:
          - FixNetwork: Free the addresses that are leaked on {nodes}, which has only {running} pods with one. Remove the files in /var/lib/cni/networks that belong to no pod, or drain and reboot the node.
            when: {if: has_leaked}
          - FixNetwork: Give {nodes} a wider range of pod addresses, or lower maxPods to match it so that the scheduler uses other nodes. Addresses may also have leaked, in /var/lib/cni/networks.
            when: {unless: has_leaked}
      - when: {says: 'no (more )?(free |available )?(ips?|ip addresses|addresses|affine blocks)\b|failed to assign an ip|range is full|could not allocate ip|(pool|ranges?|subnet)( is| are)? (exhausted|full)|InsufficientFreeAddresses|not enough ips'}
        headline: no pod IP address is left
        fault: no pod IP address is left on {nodes}
        blames: Subnet
        advice:
          - FixNetwork: Add addresses to the subnet or IP pool that serves {nodes}, or free those that have leaked.
          - FixNetwork: If the subnet has addresses left, the node can attach no more. Lower maxPods to what its instance type holds, or turn on prefix delegation, which needs free /28 blocks. The log of ipamd tells which.
            when: {says: 'aws-cni|failed to assign an ip'}
      - when: {says: 'failed to find plugin \\?"(?<plugin>[^"\\]+)'}
        headline: a network plugin is missing on the node
        fault: the CNI plugin {plugin} is not installed on {nodes}
        blames: Plugin
        advice:
          - FixNetwork: Install the CNI plugin {plugin} in the folder where the runtime of {nodes} looks for it. If it was removed on purpose, delete its stale configuration from /etc/cni/net.d.
      - when: {says: '(no runtime for|failed to find runtime handler|RuntimeHandler) \\?"?(?<handler>[\w.-]+)'}
        headline: the node lacks the runtime handler
        fault: the container runtime of {nodes} has no handler {handler}
        blames: Node
        advice:
          - RepairNode: Configure the handler {handler} in the container runtime of {nodes}, or give its RuntimeClass a node selector for the nodes that have it.
      - when: {says: '(sandbox|pause|infra) image|failed (pulling|to pull) image'}
        headline: the node cannot get its pause image
        fault: the container runtime of {nodes} lacks its own pause image, and cannot pull it
        blames: Node
        advice:
          - RepairNode: Pull the runtime's sandbox (pause) image onto {nodes} and pin it against garbage collection, or set sandbox_image to one that the node can pull. The pods' own images and secrets play no part.
      - when: {says: 'network-?attachment-?definition.*?\\?"(?<network>[\w.-]+)\\?" not found'}
        fault: NetworkAttachmentDefinition {network} does not exist
        blames: Workload
        advice:
          - FixConfiguration: Create NetworkAttachmentDefinition {network} in namespace {namespace}, or write it as NAMESPACE/NAME in the networks annotation of {template}.
      - when: {says: 'already has an IP address different'}
        fault: the bridge of {nodes} still has an address of an earlier pod network
        blames: Node
        advice:
          - RepairNode: Delete the stale bridge on {nodes} with ip link delete, or reboot the node. The plugin then makes it anew.
      - when: {is: [Unauthorized, Untrusted, Expired], says: &network 'network for (sandbox|pod)|pod network sandbox|plugin type='}
        headline: the network plugin's login is refused
        fault: the credentials of the network plugin on {nodes} are stale or refused
        blames: Plugin
        advice:
          - FixNetwork: Restart the network plugin's pod on {nodes}, which writes its kubeconfig anew. Check the node's clock and the plugin's rights. If the plugin was removed, delete its files from /etc/cni/net.d.
      - when: {is: [Refused, NotFound], says: *network}
        headline: the network plugin's agent does not answer
        fault: the network plugin does not find its agent on {nodes}
        blames: Plugin
        advice:
          - FixNetwork: No DaemonSet brings {cni}, so it may have been removed. Delete its configuration from /etc/cni/net.d on {nodes}, or install it again.
            when: {if: is_plugin_gone}
          - FixNetwork: Get the network plugin's pod on {nodes} running, and read its log. If that plugin was removed, delete its files from /etc/cni/net.d.
      - when: {says: *network}
        headline: the network plugin fails
        fault: the network plugin fails on {nodes}
        blames: Plugin
        advice:
          - FixNetwork: No DaemonSet brings {cni}, so it may have been removed. Delete its configuration from /etc/cni/net.d on {nodes}, or install it again.
            when: {if: is_plugin_gone}
          - FixNetwork: Check that {nodes} reaches the API server, by its Service address too, and that no proxy setting of the runtime is in the way.
            when: {is: [Timeout, Broken], says: ':443|:6443'}
          - ReadLogs: Read the log of the network plugin on {nodes}, and mend what it names.
      - &tiny_limit
        when: {if: is_limit_tiny}
        headline: its memory limit of {memory_limit} is too low to start
        fault: a memory limit of {memory_limit} is too low for anything to start
        blames: Workload
        advice:
          - FixConfiguration: Write the memory limit as {meant_limit} in {template}. An m is a thousandth of a byte, and a bare number is bytes.
          - FixConfiguration: Raise the memory limit in {template}.
            when: {unless: meant_limit}
      - &low_limit
        when: {says: 'oom-killed|memory limit'}
        headline: its memory limit of {memory_limit} is too low to start
        fault: it is killed as it starts, under a memory limit of {memory_limit}
        blames: Workload
        advice:
          - FixConfiguration: Raise the memory limit in {template}.
      - &no_space
        when: {is: [NoSpace]}
        fault: '{nodes} is out of disk space, inodes or a like kernel resource'
        blames: Node
        advice:
          - RepairNode: Free the disk of {nodes}, /run included. If it has room, cgroups, mounts or inotify watches have run out, which a drain and a reboot end.
      - &exhausted
        when: {is: [NoMemory, NoHandles]}
        fault: '{nodes} is out of memory, processes or file handles'
        blames: Node
        advice:
          - RepairNode: Find what uses them up on {nodes}, and raise that limit (pid_max, fs.inotify, fs.file-max), or drain and reboot the node.
      - when: {says: 'expected cgroupsPath|cgroup.?driver|systemd slice'}
        fault: the kubelet and the runtime of {nodes} use different cgroup drivers
        blames: Node
        advice:
          - RepairNode: Give the kubelet and the container runtime of {nodes} one cgroup driver (cgroupDriver systemd, SystemdCgroup = true), and restart both.
      - when: {says: 'resolv\.conf: no such file'}
        fault: the kubelet of {nodes} names a resolv.conf that does not exist
        blames: Node
        advice:
          - RepairNode: Start systemd-resolved on {nodes}, or point the kubelet's resolvConf at a file that exists.
      - when: {says: 'sysctl|/proc/sys/'}
        fault: a sysctl cannot be set for it
        advice:
          - FixConfiguration: Remove or correct the sysctl in {template}, or run it on nodes whose kernel has it.
      - when: {says: 'sethostname|FQDN .* too long'}
        fault: its host name is too long
        blames: Workload
        advice:
          - FixConfiguration: Shorten the name or turn off setHostnameAsFQDN in {template}. The kernel allows 64 characters.
      - &name_reserved
        when: {says: 'failed to reserve (container|sandbox) name|name .*is (reserved|already in use)'}
        headline: the container runtime is too slow
        fault: the runtime of {nodes} timed out on an earlier try, and still holds the name
        blames: Node
        may_pass: true
        advice: &slow_runtime
          - RepairNode: Check the disk I/O and the load of {nodes}, and restart its container runtime or move the pods off it. The template needs no change.
      - &runtime_timeout
        when: {is: [Timeout, Refused]}
        headline: the container runtime does not answer
        fault: the runtime of {nodes} does not answer in time
        blames: Node
        may_pass: true
        advice: *slow_runtime
    otherwise:
      fault: it fails on {nodes}, and podfit cannot tell why
      advice:
        - ReadLogs: Read the log of the container runtime on {nodes}, and correct what it names.

  Container:
    headline: a container cannot be created or started
    cases:
      - when: {says: 'couldn''t find key (?<key>\S+) in (?<kind>ConfigMap|Secret) (\S+/)?(?<name>[\w.-]+)'}
        fault: '{kind} {name} has no key {key}'
        blames: Workload
        advice:
          - FixConfiguration: Add the key {key} to {kind} {name}, or correct the reference in {template}.
      - &no_config_map
        when: {says: 'configmaps? "(?<name>[^"]+)" not found'}
        fault: ConfigMap {name} does not exist
        blames: Workload
        advice:
          - &make_it_a_hook
            FixManifest: It is a hook that runs before the release's other objects are made. If {name} is one of them, make it a hook too, with a lower hook-weight or sync-wave.
            when: {if: is_early_hook}
          - FixConfiguration: Create ConfigMap {name} in namespace {namespace}, or correct the name in {template}.
      - &no_secret
        when: {says: 'secrets? "(?<name>[^"]+)" not found'}
        fault: Secret {name} does not exist
        blames: Workload
        advice:
          - *make_it_a_hook
          - FixConfiguration: Create Secret {name} in namespace {namespace}, or correct the name in {template}. If a Job or an operator should make it, see why that has not.
      - when: {says: 'non-numeric user \((?<user>[^)]+)\)'}
        fault: runAsNonRoot cannot check the image's user {user}
        blames: Workload
        advice:
          - FixConfiguration: Set runAsUser to that user's number in {template}.
      - when: {says: 'run as root|non-root policy'}
        fault: it has runAsNonRoot, and would run as root
        blames: Workload
        advice:
          - FixConfiguration: Set a runAsUser other than 0 in {template}, or use an image with a user of its own. A container that needs root needs runAsNonRoot false for itself.
      - when: {says: 'no command specified'}
        fault: neither the image nor the template gives a command
        blames: Workload
        advice:
          - FixConfiguration: Give container {container} a command in {template}, or build the image with an ENTRYPOINT.
      - when: {says: '(exec: \\?"|executable file `)(?<command>[^"`\\]+).*(not found|no such file)'}
        fault: its command {command} is not in the image
        blames: Workload
        advice:
          - FixConfiguration: Correct the command of container {container} in {template}, or use an image that has it. A volume may also hide it.
      - when: {says: 'exec: \\?"(?<command>[^"\\]+).*permission denied'}
        fault: its command {command} is not executable
        blames: Workload
        advice:
          - FixConfiguration: Make {command} executable, by chmod in the image or a defaultMode on its volume, or run it through a shell in {template}.
      - when: {says: 'error mounting.*not a directory'}
        fault: it mounts a folder onto a file, or a file onto a folder
        blames: Workload
        advice:
          - FixConfiguration: Correct the mountPath or subPath of container {container} in {template}. A subPath that is no key of its ConfigMap or Secret becomes a folder.
      - when: {says: 'invalid UTF-8|nul byte'}
        fault: a value of its environment is not text
        blames: Workload
        advice:
          - FixConfiguration: Correct the Secret that the environment of container {container} comes from. Its data must be base64 of text, encoded once. Mount binary data as a file.
      - when: {says: 'unable to find (user|group)|no users found'}
        fault: its user is not in the image's /etc/passwd
        blames: Workload
        advice:
          - FixConfiguration: Set a numeric runAsUser in {template}, or add the user to the image.
      - when: {says: 'subpath'}
        fault: the subPath of one of its mounts cannot be prepared
        advice:
          - FixStorage: Check that the subPath in {template} exists in its volume, or that the volume is writable and its mount not stale. Then delete the pod, so that it is mounted afresh.
      - when: {says: 'apparmor|seccomp profile'}
        fault: its AppArmor or seccomp profile cannot be loaded on {nodes}
        blames: Node
        advice:
          - RepairNode: Install the profile and its tools on {nodes}, or name another in {template}.
      - when: {says: 'error running .*hook|nvidia-container-cli'}
        fault: a hook of the runtime fails on {nodes}, as one does for a device whose driver is missing or too old
        blames: Node
        advice:
          - FixDevices: Check the device's driver and container toolkit on {nodes}. After an upgrade of the driver, reboot the node.
      - when: {says: 'CDI device'}
        fault: the runtime of {nodes} does not know a device that it was given
        blames: Node
        advice:
          - FixDevices: Restart the device's driver or toolkit on {nodes}, so that it writes its CDI specification.
      - when: {says: 'not a shared( or slave)? mount'}
        fault: its mountPropagation needs a shared mount, and {nodes} has none there
        blames: Node
        advice:
          - RepairNode: Run mount --make-rshared on that path of {nodes}, or remove mountPropagation from {template}.
      - when: {says: 'mkdir .*read-only file system'}
        fault: a hostPath cannot be made on the read-only file system of {nodes}
        advice:
          - FixConfiguration: Use a hostPath that is writable on these nodes, such as one under /var, in {template}.
      - when: {says: 'cache: timed out waiting'}
        fault: the kubelet of {nodes} gets no answer from the API server about a Secret or ConfigMap
        blames: Node
        may_pass: true
        advice:
          - RepairNode: Check the load of the API server and the way to it from {nodes}. If it lasts, restart that kubelet.
      - when: {says: '(snapshot|content digest|blob|layer).*(not found|does not exist|not known)'}
        fault: the image is damaged in the store of {nodes}
        blames: Node
        advice:
          - RepairNode: Remove the image on {nodes} with crictl rmi, so that it is pulled afresh, or replace the node.
      - *tiny_limit
      - *low_limit
      - *no_space
      - *exhausted
      - *name_reserved
      - *runtime_timeout
    otherwise:
      fault: podfit cannot tell why
      advice:
        - ReadLogs: Read the log of the container runtime on {nodes}, and correct what it names there or in {template}.

  Mount:
    headline: a volume cannot be mounted
    cases:
      - *no_config_map
      - *no_secret
      - when: {says: 'references non-existent (config|secret) key: (?<key>\S+)'}
        fault: its source has no key {key}
        blames: Workload
        advice:
          - FixConfiguration: Add the key {key} to the volume's ConfigMap or Secret, or correct its items in {template}.
      - when: {says: 'secretproviderclass\S* \\?"(?<name>[^"\\]+)\\?" not found'}
        fault: SecretProviderClass {name} does not exist
        blames: Workload
        advice:
          - FixConfiguration: Create SecretProviderClass {name} in namespace {namespace}, the pod's own, or correct the name in {template}.
      - when: {says: 'serviceaccounts? "(?<name>[^"]+)" not found'}
        fault: service account {name} no longer exists
        blames: Workload
        advice:
          - FixAdmission: Create service account {name} in namespace {namespace} again, and delete the pod.
      - when: {says: 'hostPath type check failed: (?<path>\S+) is not a socket'}
        fault: '{nodes} has no socket {path}'
        blames: Workload
        advice:
          - FixConfiguration: Point the hostPath in {template} at the socket that these nodes have, or remove it. A node with containerd or CRI-O has no docker.sock.
      - when: {says: 'hostPath type check failed: (?<path>\S+)'}
        fault: hostPath {path} is missing or of another type on {nodes}
        blames: Workload
        advice:
          - FixConfiguration: Create {path} on {nodes}, or correct the hostPath or its type in {template}.
      - when: {says: 'path "(?<path>[^"]+)" does not exist'}
        fault: its local path {path} does not exist on {nodes}
        blames: Node
        advice:
          - FixStorage: Mount the disk or create {path} on {nodes}, where the kubelet can see it. If the disk is lost, delete the claim and the pod to start afresh.
      - &no_driver
        when: {says: '(driver name|does not contain driver) (?<driver>[\w.-]+)'}
        fault: driver {driver} is not registered on {nodes}
        blames: Plugin
        advice:
          - FixStorage: The node plugin runs on {nodes}, so restart it and read its registrar's log. Its kubelet folder must be the one that the node really uses.
            when: {if: driver_runs}
          - FixStorage: Install or repair the node plugin of driver {driver} on {nodes}. The claim needs no change.
            when: {unless: driver_runs}
      - when: {says: 'dial unix|csi\.sock'}
        fault: the storage driver on {nodes} does not answer
        blames: Plugin
        advice:
          - FixStorage: Restart the storage driver's pod on {nodes}, and read its log.
      - when: {says: 'mount\.<type> helper|(bad superblock on [^\s/]\S*:/|on //)\S*, missing codepage|unknown filesystem type|iscsiadm.*(not found|no such file)|executable file not found|modprobe|module \S+ not found'}
        fault: '{nodes} lacks the client program or kernel module for this storage'
        blames: Node
        advice:
          - RepairNode: Install the storage's client on every node, such as nfs-common or nfs-utils, cifs-utils or open-iscsi, or load its kernel module.
      - when: {says: 'already mounted or mount point busy|apparently in use by the system'}
        fault: something else on {nodes} holds its device
        blames: Node
        advice:
          - RepairNode: See what holds the device on {nodes}, with lsblk. It is often multipathd, which must then blacklist it. Otherwise unmount the stale mount.
      - when: {says: 'fsck|structure needs cleaning|bad superblock|can''t read superblock'}
        fault: its file system is damaged, or not of the type that is asked for
        blames: Workload
        advice:
          - FixStorage: Compare the volume's fsType with what is on the disk. If they agree, take a snapshot, stop the pod, and repair the file system with fsck or xfs_repair from the node.
      - when: {says: 'is still being used|is (already|exclusively) (attached|mounted|published)'}
        fault: the storage still counts it as in use on another node
        blames: Workload
        advice:
          - FixStorage: Find the node that still has the volume, as with rbd status, and unmount it there. Fence that node only once it is surely off.
      - when: {says: 'stale (nfs )?file handle|transport endpoint is not connected'}
        fault: an old mount of it on {nodes} is stale
        blames: Node
        advice:
          - RepairNode: Unmount the stale mount on {nodes} with umount -l, and delete the pod.
      - when: {says: 'protocol (is )?not supported|incorrect mount option'}
        fault: the server or the node does not support its protocol version or options
        blames: Workload
        advice:
          - FixStorage: Set mountOptions that both support, such as another nfsvers, in the PersistentVolume and its class.
      - when: {says: 'access denied by server'}
        fault: the file server refuses {nodes}
        blames: Server
        advice:
          - FixStorage: Allow the nodes' addresses in the server's exports or its access policy, and check that the exported path exists.
      - &name_unresolved
        when: {is: [NoSuchHost]}
        fault: the name of its server does not resolve on {nodes}
        blames: Server
        may_pass: true
        advice:
          - FixNetwork: Make the server's name resolve from {nodes}, or name its address. Nodes do not use the cluster's DNS, and a cloud's file system needs a mount target in the node's network and zone.
      - when: {is: [Unauthorized]}
        fault: its server or provider denies access
        blames: Server
        advice:
          - FixStorage: Give the identity that mounts it the right that the error names, or renew its credentials. That is the volume's Secret, the pod's service account or the node's role.
      - when: {is: [Refused]}
        fault: its server refuses the connection
        blames: Server
        may_pass: true
        advice:
          - FixStorage: Start the storage server, or correct its address and port in the volume. Check that no firewall rejects {nodes}.
      - when: {says: 'Unable to attach or mount volumes.*timed out waiting|Unable to attach or mount volumes.*deadline exceeded'}
        fault: the kubelet of {nodes} timed out waiting for it, and does not say why
        may_pass: true
        advice:
          - ReadLogs: Read the logs of the storage driver, and of the kubelet on {nodes}. With an fsGroup and many files, fsGroupChangePolicy OnRootMismatch ends a long wait.
      - when: {is: [Timeout]}
        fault: the mount times out on {nodes}
        blames: Server
        may_pass: true
        advice: &storage_unreachable
          - FixNetwork: 'Check that {nodes} can reach the storage: its security group or firewall (port 2049 for NFS, 445 for SMB), its address, and that it is up.'
            when: {unless: is_attached_disk}
          - ReadLogs: Read the log of the storage driver on {nodes}. Formatting, checking or changing the owner of a large volume takes long; fsGroupChangePolicy OnRootMismatch spares the last.
      - when: {says: 'operation .*already (exists|in progress)'}
        fault: an earlier try to mount it still hangs on {nodes}
        blames: Server
        may_pass: true
        advice: *storage_unreachable
      - *tiny_limit
      - *no_space
      - when: {is: [NotFound]}
        fault: what it names is not found
        advice:
          - FixStorage: Check that the share, path, disk or secret that the error names exists at the storage, and correct the volume or create it.
    otherwise:
      fault: the mount fails on {nodes}, and podfit cannot tell why
      may_pass: true
      advice:
        - ReadLogs: Correct what the error names. The log of the storage driver on {nodes} says more.

  Attach:
    headline: a volume cannot be attached
    cases:
      - *no_driver
      - when: {says: 'AttachmentLimitExceeded|max(imum)?.{0,30}(disks|volumes|attach)|no (free|available) (device|lun)'}
        fault: '{nodes} can take no more disks'
        blames: Node
        advice:
          - FixStorage: Cordon {nodes} and delete the pod, so that it goes elsewhere. Then lower the driver's attach limit to what the machine really takes.
      - when: {says: 'ZoneMismatch|same (availability )?zone|not in (the )?zone'}
        fault: the disk is in another zone than {nodes}
        blames: Workload
        advice:
          - FixStorage: Run the pod in the disk's zone, and give the PersistentVolume a nodeAffinity for it. Or restore a snapshot in this zone.
      - when: {says: 'cannot be used (by|with)|not supported (for|by|on|with)|support premium'}
        fault: the machine type of {nodes} does not take this type of disk
        blames: Workload
        advice:
          - FixSelector: Keep the pod on machine types that take this disk, with a selector in {template}, or move the data to a disk of another type.
      - when: {says: 'VolumeInUse|already (attached|being used|in use)|RESOURCE_IN_USE|(currently|still) attached'}
        fault: its provider still has it attached to another machine
        blames: Workload
        may_pass: true
        advice:
          - FixStorage: Make sure that the machine which the error names no longer uses the disk, and detach it there, at the provider.
      - when: {is: [RateLimited]}
        fault: its provider limits the rate of requests
        blames: Server
        may_pass: true
        advice:
          - Wait: Wait for the next try, and find what else uses up the account's requests.
      - when: {is: [Unauthorized]}
        fault: its provider denies the storage driver the right to attach it
        blames: Workload
        advice:
          - FixStorage: Give the identity of the driver's controller the right that the error names, on the disk and on its encryption key.
      - when: {is: [NotFound]}
        fault: its provider does not find the disk, or the machine
        advice:
          - FixStorage: Check at the provider that the disk exists. If it was deleted, restore it from a snapshot, or delete the claim and the pod to start with an empty one.
      - when: {says: 'external-attacher'}
        fault: the storage driver's controller does not answer
        may_pass: true
        advice:
          - FixStorage: Check that the controller of the volume's driver is installed and runs, and read the log of its csi-attacher. The VolumeAttachment may hold the error.
    otherwise:
      fault: attaching it to {nodes} fails
      may_pass: true
      advice:
        - ReadLogs: Read the log of the storage driver's controller, and check the volume at its provider.

  Kubelet:
    headline: the kubelet rejects the pod
    cases:
      - when: {says: 'forbidden sysctl: \\?"(?<sysctl>[^"\\]+)'}
        fault: the sysctl {sysctl} is not allowed there
        blames: Workload
        advice:
          - FixConfiguration: Remove the sysctl {sysctl} from {template}, or add it to the kubelet's allowedUnsafeSysctls.
      - when: {says: 'had condition: \[?(?<condition>\w+)'}
        fault: the node has {condition}
        blames: Node
        advice:
          - RepairNode: End the {condition} of {nodes}, by freeing its disk or memory.
          - FixManifest: Narrow the tolerations in {template}, which let the scheduler choose such a node.
            when: {if: tolerates_all}
      - when: {says: 'TopologyAffinityError'}
        fault: no NUMA node there has all that it requests, which the scheduler does not see
        advice:
          - LowerRequests: Request no more than one NUMA node has free, in {template}, or set the kubelet's topologyManagerPolicy to best-effort.
      - when: {says: 'SMTAlignmentError'}
        fault: the kubelet gives out whole physical cores only
        blames: Workload
        advice:
          - FixManifest: Request a multiple of the threads of a core, most often an even number of CPUs, in {template}.
      - when: {says: 'UnexpectedAdmissionError.*(device|Allocate failed)'}
        fault: its device plugin has no healthy device to give
        blames: Node
        advice:
          - FixDevices: Check the devices and their driver on {nodes}, and restart its device plugin. Delete the failed pods afterwards.
      - when: {says: 'AppArmor'}
        fault: it asks for an AppArmor profile that the node cannot enforce
        advice:
          - FixConfiguration: Remove the AppArmor profile from {template}, or enable AppArmor and load the profile on {nodes}.
      - when: {says: 'PodOS'}
        fault: the node has another operating system
        blames: Workload
        advice:
          - FixSelector: Add a nodeSelector on kubernetes.io/os to {template}. The scheduler does not read spec.os.
    otherwise:
      fault: '{reason}'
      advice:
        - RepairNode: Correct what the kubelet names on {nodes}, or keep the pods off that node.

  Provision:
    headline: its volume cannot be made
    cases:
      - when: {says: 'access ?mode|capabilit|multi'}
        fault: '{driver} does not offer {shared_mode}'
        advice:
          - FixStorage: 'Make claim {claim} again with ReadWriteOnce, or with a class of shared storage: {driver} does not offer {shared_mode}.'
      - when: {says: 'quota|limit ?exceeded|count ?exceeded'}
        fault: a quota is used up
        advice:
          - FixStorage: Raise the quota or limit that the error of claim {claim} names. Provisioner {driver} then tries again.
      - when: {says: 'not authorized to perform:? (?<right>\w+:\w+)'}
        fault: the provisioner lacks the right {right}
        advice:
          - FixStorage: Give the identity of provisioner {driver} the permission {right}, which the error of claim {claim} names. It then tries again.
      - when: {says: 'credential|AuthFailure|WebIdentity|unauthori|not authori|authorization|forbidden|denied|permission'}
        fault: the provisioner lacks a right
        advice:
          - FixStorage: Give provisioner {driver} the credentials or the permission that the error of claim {claim} names. It then tries again.
      - when: {says: 'no space|(not enough|insufficient) (free )?(space|storage|capacity)|ResourceExhausted'}
        fault: the storage is full
        advice:
          - FixStorage: Add room to the storage behind {driver}, or make claim {claim} again with a smaller size.
      - when: {is: [Timeout, Refused, NoSuchHost]}
        fault: the provisioner gets no answer
        advice:
          - FixStorage: Check that the storage or the API behind {driver} is healthy, and that the provisioner reaches it and has its credentials. Its log says more of claim {claim}.
    otherwise:
      fault: the provisioner fails
      advice:
        - FixStorage: Mend what the error of claim {claim} names, in the claim, its class or the storage behind {driver}. The provisioner runs, and its log says more.

  Webhook:
    headline: a webhook is down
    cases:
      - when: {says: 'service "[^"]*" not found', unless: is_served}
        fault: '{service} does not exist'
        blames: Server
        advice: &reinstall
          - FixAdmission: If the webhook's server was removed on purpose, delete {configuration}, which it left behind. Otherwise install the server again.
      - when: {if: is_abandoned}
        fault: no workload stands behind {service}
        blames: Server
        advice: *reinstall
      - when: {if: is_scaled_to_zero}
        fault: '{server} is scaled to zero'
        blames: Server
        advice:
          - FixAdmission: Scale {server} up again. If it is off on purpose, delete {configuration}.
      - when: {is: [Expired]}
        fault: the certificate of {service} has expired
        blames: Server
        advice:
          - FixAdmission: Renew the certificate of the webhook's server, and restart its pods so that they load it. The caBundle in {configuration} must match.
      - when: {is: [WrongName]}
        fault: the certificate of {service} is for another name
        blames: Server
        advice:
          - FixAdmission: Issue the webhook a certificate with the name NAME.NAMESPACE.svc of {service} among its SANs, and check that the Service selects the right pods.
      - when: {is: [Untrusted]}
        fault: '{service} has a certificate that is not trusted'
        blames: Server
        advice:
          - FixAdmission: Set the caBundle in {configuration} to the CA of the certificate that the webhook serves. Restarting its server, or what injects the CA, often does that.
      - when: {is: [PlainHttp]}
        fault: '{service} speaks plain HTTP'
        blames: Server
        advice:
          - FixAdmission: Point the targetPort of {service} at the server's TLS port, and keep any mesh sidecar off that port.
      - when: {says: 'Address is not allowed'}
        fault: the control plane cannot reach addresses of the pod network
        blames: Server
        advice:
          - FixNetwork: Run the webhook's server with hostNetwork, on a free port that the control plane may reach.
      - when: {says: 'No agent available|konnectivity|tunnel'}
        fault: the API server's tunnel to the nodes is down
        blames: Server
        may_pass: true
        advice:
          - FixNetwork: Get the tunnel's agents (konnectivity-agent) running, and let them reach the control plane.
      - when: {says: 'could not find the requested resource'}
        fault: '{service} does not know the webhook''s path'
        blames: Server
        advice:
          - FixAdmission: Bring {configuration} and the webhook's server to one version, or delete the configuration if it is left over.
      - when: {says: 'no endpoints available', if: is_served}
        fault: '{service} had no endpoints, though its pods are ready now'
        blames: Server
        may_pass: true
        advice:
          - Wait: Wait for the controller's next try, which comes within 17 minutes. If {service} still has no endpoints, correct its targetPort.
      - when: {says: 'no endpoints available'}
        fault: '{service} has no endpoints'
        blames: Server
        may_pass: true
        advice: &bring_back
          - FixAdmission: Bring back the webhook's pods behind {service}.
      - when: {is: [Refused], if: is_served}
        fault: '{service} refuses the connection, though its pods are ready'
        blames: Server
        may_pass: true
        advice:
          - FixNetwork: Check that the targetPort of {service} is the port on which the webhook listens, and that kube-proxy works on the control plane.
      - when: {is: [Timeout, NoSuchHost], if: is_served}
        headline: the API server cannot reach a webhook
        fault: the API server gets no answer from {service}, whose pods are ready
        blames: Server
        may_pass: true
        advice:
          - FixNetwork: 'Open the way from the control plane to the webhook''s pods on {port}: the firewall or security group of the nodes, any NetworkPolicy, and the pod network between nodes.'
          - ReadLogs: If the way is open, read the log of {server}, which may be overloaded.
      - when: {if: is_served}
        fault: the call to {service} fails, though its pods are ready
        blames: Server
        may_pass: true
        advice:
          - ReadLogs: Read the log of {server}. If no call arrives there, a proxy may take it, and the API server's NO_PROXY needs .svc.
    otherwise:
      fault: '{service} does not answer'
      blames: Server
      may_pass: true
      advice:
        - FixAdmission: Check that the webhook's server behind {service} runs, and that the API server can reach it through any firewall.

  Policy:
    headline: a policy refuses the pods
    cases:
      - when: {says: 'security context constraint.*?provider (?<constraint>[\w-]+): \S*\.(?<field>runAsUser|fsGroup): Invalid value: (\[\]int64\{)?(?<id>\d+)'}
        headline: a SecurityContextConstraint refuses its {field}
        fault: SecurityContextConstraint {constraint} refuses {field} {id}, which is outside the namespace's range
        advice:
          - FixManifest: Remove runAsUser and fsGroup from {template}, so that OpenShift assigns them.
          - FixAdmission: If the image needs that id, let its service account use the constraint nonroot-v2, or anyuid for root.
      - when: {says: 'security context constraint.*?(?<verdict>\.?(spec|containers|initContainers)[\w.\[\]]*: Invalid value: [^,]*)'}
        headline: no SecurityContextConstraint allows the pods
        fault: no SecurityContextConstraint that it may use allows "{verdict}"
        advice: &constraint
          - FixAdmission: Remove what is refused from {template}. If the pods need it, let their service account use the narrowest constraint that allows it, with oc adm policy add-scc-to-user.
      - when: {says: 'security context constraint'}
        fault: no SecurityContextConstraint allows the pods
        advice: *constraint
      - when: {says: 'admission webhook "(?<judge>[^"]+)" denied the request:?\s*(.*blocked due to the following policies:?\s*)?(?<verdict>.*)'}
        headline: webhook {judge} refuses the pods
        fault: webhook {judge} refuses the template, with "{verdict}"
        advice: &comply
          - FixManifest: Change what the refusal names in {template}, or have the rule's owner make an exception.
      - when: {says: 'ValidatingAdmissionPolicy ''(?<judge>[^'']+)''.*? denied request:?\s*(?<verdict>.*)'}
        headline: ValidatingAdmissionPolicy {judge} refuses the pods
        fault: ValidatingAdmissionPolicy {judge} refuses the template, with "{verdict}"
        advice: *comply
      - when: {says: 'being terminated'}
        fault: namespace {namespace} is being deleted
        advice:
          - FixAdmission: Let the namespace's deletion end, by clearing what its conditions name. Then make it and the workload again.
      - when: {says: 'status unknown for quota: (?<quota>[\w.-]+)'}
        fault: the usage of quota {quota} has not been counted
        may_pass: true
        advice:
          - FixAdmission: Check kube-controller-manager, which counts it. An APIService that is unavailable can stop it.
      - when: {says: 'must be no more than 63'}
        fault: a name or label that is made from the workload's name is too long
        advice:
          - FixManifest: Give the workload a shorter name. A StatefulSet's or a CronJob's may have 52 characters.
      - when: {says: 'etcdserver: mvcc: database space exceeded'}
        fault: etcd is full
        advice:
          - FixAdmission: Compact and defragment etcd, and disarm its NOSPACE alarm.
      - when: {says: 'etcdserver:|Timeout:|deadline exceeded|connection refused|server (is currently|was) unable|too many requests'}
        headline: the API server fails to create the pods
        fault: the request to the API server failed
        may_pass: true
        advice:
          - Wait: Check the API server and etcd. The controller keeps trying, and the template may well be sound.
    otherwise:
      fault: the API server refuses the template
      advice: *comply
