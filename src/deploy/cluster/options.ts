/** Node 24.22.2, as the index of its images for amd64, arm64 and ppc64le. */
export const NODE_IMAGE = {
  name: 'docker.io/library/node:24.22.2-bookworm-slim',
  digest: 'sha256:01d566e8d94d8c619591d78652babfccd3c6992a3dffa9ed5ab39e11cf6c70e9',
}

/** What an upgrade keeps if it is given no flags. False forgets what an earlier run was given. */
export interface Choices {
  /** A mirror of the Node image. */
  image?: string | false
  /** Runs the pods on the Nodes with this label, in place of the control plane's. */
  nodeLabel?: string | false
}

/** An image that names no digest gets the one of this release, so a mirror cannot serve other contents. */
export const pinned = (image: Choices['image']) =>
  typeof image === 'string' && image.includes('@') ? image : `${image || NODE_IMAGE.name}@${NODE_IMAGE.digest}`
