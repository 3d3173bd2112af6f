apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
etcd:
  local: {imageTag: 3.5.16-0}
# Without leases and with a long grace, these two sit out the apiserver's restarts.
controllerManager:
  extraArgs:
    - {name: leader-elect, value: "false"}
    - {name: node-monitor-grace-period, value: 1h}
scheduler:
  extraArgs:
    - {name: leader-elect, value: "false"}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
authentication:
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
clusterDNS: [192.0.2.1]
clusterDomain: cluster.local
resolvConf: /etc/resolv.conf

# The kubelet leaves the machine alone, however full or busy it is.
featureGates: {KubeletInUserNamespace: true, KubeletCrashLoopBackOffMax: true}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100

# Rotation and crash loops take seconds.
containerLogMaxSize: 512Ki
containerLogMaxFiles: 4
containerLogMonitorInterval: 3s
crashLoopBackOff: {maxContainerRestartPeriod: 3s}
