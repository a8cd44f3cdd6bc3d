import { APPROVE_JOINS, ON_NODES } from '../model/rights.ts'
import { callerMay, confineAuthors } from './builders.ts'

/** An acceptance is of one key, under one name, in one grant. Changing any of these makes a new one. */
const ACCEPTED = ['accepted', 'tpmKey', 'nodeName', 'grant']

const isUnchanged = (field: string) =>
  `has(object.spec.${field}) == has(oldObject.spec.${field}) && (!has(object.spec.${field}) || object.spec.${field} == oldObject.spec.${field})`

const MAY_APPROVE = `${callerMay(APPROVE_JOINS)} || ${callerMay(ON_NODES.approve, 'object.spec.grant')}`

const ADD_MACHINES = { verb: 'create', resource: 'joinmachines' }
/** To the admin API, the names in a rule on `joinmachines` are grants. The API server takes them for entries' names. */
const IS_OWN_INVENTORY = `${callerMay(ADD_MACHINES, 'object.spec.grant')} || !${callerMay(ADD_MACHINES, 'request.name')}`

/** A machine whose entry has `accepted` skips manual approval. */
export const acceptedKeyPolicies = () =>
  confineAuthors({
    name: 'kubejoin-accepted-keys',
    resources: ['joinmachines'],
    validations: [
      {
        expression: `!has(object.spec.accepted) || (request.operation == "UPDATE" && ${ACCEPTED.map(isUnchanged).join(' && ')}) || ${MAY_APPROVE}`,
        message:
          "spec.accepted skips manual approval. Setting it, or changing such an entry's key, name or grant, needs the right to create that grant's joingrants/nodes, or nodejoins/approve. Remove spec.accepted, and have an admin approve the machine",
      },
      {
        expression: IS_OWN_INVENTORY,
        message: "Writing to this grant's inventory needs create on joinmachines with the grant in resourceNames",
      },
    ],
  })
