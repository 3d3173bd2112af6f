# What is added to deploy/sidecar/kubeadm-traces.yaml, for the audit log. It rotates at 1 MB.
extraArgs:
  - {name: audit-policy-file, value: /run/config/audit-policy.yaml}
  - {name: audit-log-path, value: /var/log/kubernetes/audit/audit.log}
  - {name: audit-log-maxsize, value: "1"}
  # Open watches would hold each restart for 30 s.
  - {name: shutdown-watch-termination-grace-period, value: 2s}
extraVolumes:
  - {name: config, hostPath: /run/config, mountPath: /run/config, readOnly: true}
  - name: audit-log
    hostPath: /var/log/kubernetes/audit
    mountPath: /var/log/kubernetes/audit
    pathType: DirectoryOrCreate
