// Some clusters give every node a balancer on loopback, at which kube-proxy and the network's pods look for the API.

/** The port, if a kubeconfig's server is on loopback. */
export const loopbackPortIn = (kubeconfig = '') =>
  /https:\/\/(?:127\.0\.0\.1|localhost):(\d{1,5})\b/.exec(kubeconfig)?.[1] ?? ''
