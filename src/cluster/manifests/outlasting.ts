import { GROUP } from '../names.ts'
import type { Manifest } from '../objects.ts'

const OUTLASTS = `${GROUP}/outlasts-uninstall`

/** Marks objects that joined nodes go on needing, so that neither `uninstall` nor Helm removes them. */
export const outlasting = (manifests: Manifest[]): Manifest[] =>
  manifests.map((manifest) => ({
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { [OUTLASTS]: 'true', 'helm.sh/resource-policy': 'keep' } },
  }))

export const outlasts = ({ metadata }: Manifest) => metadata.annotations?.[OUTLASTS] === 'true'
