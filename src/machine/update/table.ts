import { MACHINE_FIELDS } from '../../distributions/setup-fields.ts'
import { base64 } from '../../lib/shell.ts'
import { UPDATE_SIGNER } from '../../model/names.ts'
import { STEPS, type Step } from '../steps/table.ts'

/** A join's step, which an update runs only if one of these fields has changed. */
const forFields = (step: Step, fields: string): Step => ({ ...step, onlyIf: `applies ${fields}` })

const HOST_FIELDS = ['files', 'caCertificates', 'skipPrepare', 'packages', 'proxy', 'registries', 'registryMirrors']
/** The rest go into the files that the service renders. */
const KUBELET_FIELDS = MACHINE_FIELDS.filter((name) => !HOST_FIELDS.includes(name))

export const UPDATE_STEPS: Step[] = [
  { ...STEPS.begin, run: 'begin_update' },
  { name: 'admit', does: 'ask $KJ_URL what has changed', run: 'ask_for_update' },
  { name: 'undo', does: 'compare the node with its grant', run: 'open_update' },
  forFields(STEPS.files, 'files'),
  forFields(STEPS.certificates, 'caCertificates'),
  forFields(STEPS.host, 'keepSwap skipPrepare'),
  forFields(STEPS.packages, 'packages skipPrepare'),
  STEPS.kernel,
  {
    name: 'upgrade',
    does: 'upgrade $KJ_SOFTWARE to $UPGRADE_TO',
    run: 'upgrade_software',
    onlyIf: '[ -n "$UPGRADE_TO" ]',
  },
  { ...STEPS.configure, run: 'configure_again' },
  {
    name: 'settings',
    does: "write the kubelet's settings",
    run: 'update_settings',
    onlyIf: `applies ${KUBELET_FIELDS.join(' ')}`,
  },
  { name: 'verify', does: 'restart what has changed, and check the node', run: 'restart_changed' },
  forFields(STEPS.servingCertificate, 'servingCertificates'),
  { name: 'done', does: 'report to $KJ_URL', run: 'finish_update' },
]

/** The API server takes only a well-formed request. Nobody has this one's key, and nothing signs it. */
const EMPTY_REQUEST = `-----BEGIN CERTIFICATE REQUEST-----
MIHTMHwCAQAwGjEYMBYGA1UEAwwPa3ViZWpvaW4tdXBkYXRlMFkwEwYHKoZIzj0C
AQYIKoZIzj0DAQcDQgAEqc6l4pfok3StJhyuRHZKe7dngGTzqlEIlOJyqAuuPLdx
MRJToBePVZ0YLJIdayOxKOeKmojOy9z8nSf+qgU9A6AAMAoGCCqGSM49BAMCA0cA
MEQCIChbtKcgDOYKD5YTZDc68K/edJ4d/RSCeZZgfiq28gFKAiBv42Kp5rbegw0b
EnTSaardc+S/7GyhqxQ8NpQ7ZKlCyw==
-----END CERTIFICATE REQUEST-----
`

export const UPDATE_INPUTS = {
  KJ_UPDATING: 'yes',
  KJ_UPGRADE: '',
  KJ_CONFIRMED: '',
  KJ_EMPTY_REQUEST: base64(EMPTY_REQUEST),
  KJ_UPDATE_SIGNER: UPDATE_SIGNER,
  // Someone is waiting for the outcome, so a freeze or a pause ends it at once.
  KJ_WAITED_OUT: '',
  KJ_WAIT_FOR: '120',
}
