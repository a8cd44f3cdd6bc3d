// What only a machine can know of itself, and the service needs in order to render its files.
import * as z from 'zod'
import { isAddress } from '../lib/addresses.ts'
import { Labels, Taint } from './labels.ts'

const word = z.string().regex(/^[\w:/.@=+-]{1,512}$/, 'must be one word, without quotes or spaces')
const addresses = z.array(z.string().max(45).refine(isAddress, 'must be an IP address')).max(2)

export const NodeFacts = z
  .strictObject({
    providerId: word,
    labels: Labels.describe("The values of the grant's labelsFrom. Other keys are ignored."),
    externalAddresses: addresses,
    interface: word,
    addressChosen: z.boolean().describe('The grant, the inventory or the provisioner chose the address.'),
    criSocket: word,
    kubelet: word.describe('The path of the program.'),
    kubeadmVersion: word,
    kubeadmFlags: z.string().max(16_384).describe("On a joined node: the kubelet's flags that kubeadm saved."),
    grantFlags: z
      .string()
      .max(8192)
      .describe('On a joined node: the names of the flags that a grant gave it, one a line.'),
    configDirectory: word.describe("Where the kubelet's drop-ins are."),
    resolvConf: word.describe("Set if the cluster's own setting would not work on this machine."),
    cgroupV1: z.boolean(),
  })
  .partial()
  .meta({ id: 'NodeFacts', description: 'For the script. With these, the answer has its configuration files.' })
export type NodeFacts = z.infer<typeof NodeFacts>

/** What a Node must look like when it has registered with its files. The grant may have been edited since. */
export const ExpectedNode = z
  .strictObject({
    labels: z.record(z.string().max(317), z.string().max(63)),
    taints: z.array(Taint).max(64),
    providerId: z.string().max(1024).optional(),
    addresses: addresses.optional(),
  })
  .meta({ id: 'ExpectedNode', description: 'The file `expected` that came with the token.' })
export type ExpectedNode = z.infer<typeof ExpectedNode>
