import { GROUP, NAMESPACE, SERVICE_USER, VERSION } from '../model/names.ts'
import { confine } from './builders.ts'

/** An acceptance is of one key, under one name, in one grant. Changing any of these makes a new one. */
const ACCEPTED = ['accepted', 'tpmKey', 'nodeName', 'grant']

const isUnchanged = (field: string) =>
  `has(object.spec.${field}) == has(oldObject.spec.${field}) && (!has(object.spec.${field}) || object.spec.${field} == oldObject.spec.${field})`

const MAY_APPROVE = `authorizer.group("${GROUP}").resource("nodejoins").subresource("approve").namespace("${NAMESPACE}").check("create").allowed()`

/** A machine whose entry has `accepted` skips manual approval. The service checks its own callers' right to set that. */
export const acceptedKeyPolicies = () =>
  confine(
    { name: 'not-the-service', expression: `request.userInfo.username != "${SERVICE_USER}"` },
    {
      name: 'kubejoin-accepted-keys',
      apiGroup: GROUP,
      version: VERSION,
      resources: ['joinmachines'],
      operations: ['CREATE', 'UPDATE'],
      validations: [
        {
          expression: `!has(object.spec.accepted) || (request.operation == "UPDATE" && ${ACCEPTED.map(isUnchanged).join(' && ')}) || ${MAY_APPROVE}`,
          message:
            "spec.accepted skips manual approval. Setting it, or changing such an entry's key, name or grant, needs the right to create nodejoins/approve. Remove spec.accepted, and have an admin approve the machine",
        },
      ],
    },
  )
