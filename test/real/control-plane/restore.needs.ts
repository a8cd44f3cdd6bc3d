export { controlPlaneImage as default } from './kubeadm-cluster.ts'
