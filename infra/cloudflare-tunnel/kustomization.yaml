# Puts the API server behind a Cloudflare Tunnel, so that a Worker can reach it. See README.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubejoin-tunnel
resources:
  - cloudflared.yaml
  - network-policy.yaml
# Its name carries a hash, so that a changed file restarts the pods.
configMapGenerator:
  - name: cloudflared
    files: [config.yaml]
