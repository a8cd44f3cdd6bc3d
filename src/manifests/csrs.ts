// A CSR may be as large as any object, and every poll lists them. These policies keep those of joining machines small.
import type { Manifest } from '../kube/objects.ts'
import { KUBELET_CLIENT_SIGNER, PINNED_GROUP } from '../model/names.ts'
import { type Confinement, confine, confineService, confineWorkers } from './builders.ts'

const CSRS = { apiGroup: 'certificates.k8s.io', resources: ['certificatesigningrequests'] }
/** In base64. The largest key that a kubelet can use is ML-DSA-87, whose request takes about 13,500. */
const LONGEST_REQUEST = 16_384

const IS_JOIN_TOKEN = `has(request.userInfo.groups) && "${PINNED_GROUP}" in request.userInfo.groups`
const IS_FOR_KUBELET = `object.spec.signerName == "${KUBELET_CLIENT_SIGNER}"`

const META = 'dyn(object.metadata)'

const atMost = (field: string, length: number) => `(!has(${META}.${field}) || size(${META}.${field}) <= ${length})`

// The API server keeps the managedFields that a client sends. Its own entry is two levels deep, with a few short names.
const PLAIN_FIELDS = `!has(${META}.managedFields) || ${META}.managedFields.all(entry, has(entry.fieldsV1) && size(entry.fieldsV1) <= 2 && entry.fieldsV1.all(part, size(part) <= 32 && size(entry.fieldsV1[part]) <= 8 && entry.fieldsV1[part].all(field, size(field) <= 32 && size(entry.fieldsV1[part][field]) == 0)))`

const sizeLimit = (name: string): Confinement => ({
  name,
  ...CSRS,
  operations: ['CREATE'],
  validations: [
    { expression: IS_FOR_KUBELET, message: 'a join token may ask only for a kubelet client certificate' },
    {
      expression: ['labels', 'annotations', 'finalizers', 'ownerReferences']
        .map((field) => atMost(field, 0))
        .join(' && '),
      message: "a kubelet's CSR may have no labels, annotations, finalizers or owners",
    },
    {
      expression: `size(dyn(object.spec.request)) <= ${LONGEST_REQUEST} && ${atMost('name', 253)} && ${atMost('generateName', 253)} && ${atMost('managedFields', 1)} && (${PLAIN_FIELDS})`,
      message: "the CSR is larger than a kubelet's",
    },
  ],
})

export const csrPolicies = (): Manifest[] => [
  ...confine({ name: 'joining', expression: IS_JOIN_TOKEN }, sizeLimit('kubejoin-csrs')),
  // A joined worker's renewals are in the same listing.
  ...confineWorkers(sizeLimit('kubejoin-renewals'), IS_FOR_KUBELET),
  ...confineService({
    name: 'kubejoin-csr-clean-up',
    ...CSRS,
    operations: ['DELETE'],
    validations: [
      {
        expression: `has(oldObject.spec.groups) && "${PINNED_GROUP}" in oldObject.spec.groups`,
        message: 'kubejoin may delete only the CSRs of its own join tokens',
      },
    ],
  }),
]
