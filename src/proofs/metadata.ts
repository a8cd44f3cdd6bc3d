// For the kinds whose proof comes from a cloud's metadata service.
import script from './metadata.sh'

// An address and not a name, so that DNS cannot choose who vouches for the machine. All three clouds answer there.
const METADATA_URL = 'http://169.254.169.254'

export const withMetadata = (shell: string) => [script, shell]

export const metadataVariables = ({ metadataUrl = METADATA_URL }: { metadataUrl?: string }, audience?: string) => ({
  KJ_METADATA_URL: metadataUrl.replace(/\/+$/, ''),
  ...(audience && { KJ_AUDIENCE: audience, KJ_AUDIENCE_IN_URL: encodeURIComponent(audience) }),
})
