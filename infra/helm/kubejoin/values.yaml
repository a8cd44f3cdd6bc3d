# docs/deploying.md says how to install this chart.

# -- What `kubejoin install` takes.

# Where new machines reach the service, such as https://192.0.2.5:8443. All user-data holds it, so keep the one that you have.
url: ""
# An address that url replaces is remembered, so that its user-data goes on working, until it is listed here.
forgetUrls: []
# What machines trust for that address: "service" (the service's own CA), "public", or certificates in PEM.
# Empty means "public" with an Ingress, a tlsSecret or serve=false, and otherwise "service".
urlCA: ""
# HOST:PORT at which nodes reach the API server. Empty finds it in the cluster.
nodeEndpoint: ""
# kubeadm, k3s, rke2, k0s, microk8s, talos or generic. Empty detects it at run time and adds generic's objects.
distribution: ""
# The distribution's own settings, as strings. See docs/distributions.md.
settings: {}
# Wider rights for the service, such as [any-token-revocation]. SECURITY.md lists them, with what each gives away.
allow: []
# Node names that no pass may take, such as [cp-*]. Those of control-plane Nodes are reserved in any case.
reservedNames: []
# Before Kubernetes 1.30 no admission policy confines the service, whose rights then amount to cluster-admin.
# Unless this is true, the service refuses to work wherever its policies are not in force.
allowUnconfined: false
# False stops the service from serving the web console at /console.
console: true
# Single sign-on for admins: the OIDC issuer, and kubejoin's client id there. kubejoin install --help has the other defaults.
adminIssuer: ""
adminAudience: ""
adminUserClaim: ""
adminUserPrefix: ""
adminGroupsClaim: ""
adminGroupsPrefix: ""
adminScopes: ""

# -- The pods.

# False installs only the cluster's side, for a service that runs on Lambda, on Workers or on a host.
serve: true
image:
  # No image is published. Build the Dockerfile and push it to a registry of yours.
  repository: ""
  # Empty means the chart's version. A digest can follow it: 0.2.0@sha256:...
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []
# Not for expose=EachNode.
replicas: 2

# EachNode, NodePort, HostPort, HostNetwork, LoadBalancer or Ingress.
# Empty means EachNode for a port from 1024 to 29999, and otherwise NodePort.
expose: ""
# The node's or the load balancer's port. 0 means the port in url.
port: 0
# A kubernetes.io/tls Secret in namespace kubejoin, for the pods or the Ingress. Without one the pods issue their own.
tlsSecret: ""
service:
  # Local keeps machines' addresses, which grants can restrict, but only nodes with a pod answer.
  externalTrafficPolicy: Local
  annotations: {}
ingress:
  className: ""
  annotations:
    # Some formats put the pass in the path. Turn off the access log of any other controller too.
    nginx.ingress.kubernetes.io/enable-access-log: "false"
  # The controller's address ranges. Without them, machines' addresses are unknown.
  trustedProxies: []
# Prometheus metrics, over plain HTTP, on a port that no Service exposes outside the cluster.
metrics:
  enabled: true
  port: 9464
  # Objects for the Prometheus Operator, and the labels by which your Prometheus selects them.
  serviceMonitor: false
  prometheusRule: false
  labels: {}

# So that the service needs none of the workers that it adds. Set false where the control plane has no Nodes.
controlPlaneOnly: true
nodeSelector: {}
tolerations:
  - { key: node-role.kubernetes.io/control-plane, operator: Exists }
  - { key: node-role.kubernetes.io/master, operator: Exists }
  - { key: node-role.kubernetes.io/etcd, operator: Exists }
  - { key: CriticalAddonsOnly, operator: Exists }
priorityClassName: ""
# The node's resolver, as the cluster's own DNS may be waiting for a worker.
dnsPolicy: Default
resources:
  requests: { cpu: 50m, memory: 128Mi }
  limits: { memory: 512Mi }
podAnnotations: {}
# More flags and variables for `kubejoin serve`. See docs/configuration.md.
extraArgs: []
env: []
