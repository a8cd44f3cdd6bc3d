# cloudflared may reach only what it needs, and nothing may connect to it. Kubelets' probes are always let in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cloudflared
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cloudflared
  policyTypes: [Ingress, Egress]
  egress:
    # DNS, and the tunnel itself over QUIC or HTTP/2.
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
        - { port: 7844, protocol: UDP }
        - { port: 7844, protocol: TCP }
    # The API servers. If "kubectl get endpointslice kubernetes" shows another port, put that here.
    - ports:
        - { port: 6443, protocol: TCP }
        - { port: 16443, protocol: TCP }
    # The keys that verify Access's signature, which are at a public address.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
      ports:
        - { port: 443, protocol: TCP }
