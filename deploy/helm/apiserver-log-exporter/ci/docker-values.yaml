# For nodes on which Docker runs the pods, through cri-dockerd.
dockerLogDir: /var/lib/docker/containers
