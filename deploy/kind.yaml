# A kind cluster whose apiserver logs traces: kind create cluster --config deploy/kind.yaml
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
  # kind skips a patch whose apiVersion is not the one that it picked for the Kubernetes version.
  # One without an apiVersion always applies, and kind turns this map into a list where v1beta4
  # needs one.
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs:
        vmodule: trace=2,controller=2
