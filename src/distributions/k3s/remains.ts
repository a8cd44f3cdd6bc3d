/** The servers of k3s and RKE2 sign these certificates outside the API server, so no policy can refuse them. */
export const remainsOn = (program: string, more = '') =>
  `On ${program}, whoever had a token or a node's certificate could get a server certificate for any name, and the certificates of system:kube-proxy and system:${program}-controller, which reads every Pod${more}. Those work for up to a year. Only new CAs end them: ${program} certificate rotate-ca`
