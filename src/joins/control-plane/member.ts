// What has become of a machine that was given the cluster's keys.
import type { Cluster } from '../../cluster/cluster.ts'
import type { Context } from '../../cluster/context.ts'
import { controlPlaneOf } from '../../distributions/target.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { isProblem } from '../../lib/problems.ts'
import { isOpen, isTrusted, type Join } from '../../model/join.ts'
import { LABEL } from '../../model/names.ts'
import type { Ending } from '../state.ts'

const joinsOf = ({ status }: Join) => controlPlaneOf(status.token?.distribution ?? '')

/** It has the keys, and has neither become a working member nor left. */
export const isHalfMember = (join: Join) => isTrusted(join) && join.status.controlPlane === 'joining'

/** Its join ended half way, so it may have left an etcd member behind. */
export const isAbandoned = (join: Join) => isHalfMember(join) && !isOpen(join)

export const listControlPlaneJoins = (cluster: Cluster) => cluster.joins.list({ labels: `${LABEL.role}=control-plane` })

/** What the cluster does not show yet of a working member. Undefined once it shows all. */
export const awaitedOf = (ctx: Context, join: Join, node: KubeNode | undefined) =>
  joinsOf(join)
    .awaited(ctx.cluster, join.spec.nodeName, node, ctx.now())
    .catch((error) => {
      // The join must still be able to expire after the capability has been taken back.
      if (isProblem(error, 'service_misconfigured')) return error.message
      throw error
    })

const forget = ({ spec }: Join) => `kubejoin node remove ${spec.nodeName}`
const numbered = (steps: string[]) => steps.map((step, index) => `(${index + 1}) ${step}`).join(' ')

/** The steps that remove a member whose machine is off or broken. */
export const cleanUpSteps = (join: Join) =>
  numbered([...joinsOf(join).cleaningUp(join.spec.nodeName, join.spec.addresses?.[0]), forget(join)])

/** The steps that take a working member out of service. */
export const leavingSteps = (join: Join) =>
  numbered([
    'Make sure that the other control-plane nodes are healthy, and take this one out of the load balancer',
    ...joinsOf(join).leaving(join.spec.nodeName),
    forget(join),
  ])

export const describeAbandoned = (join: Join) =>
  `The control-plane join of ${join.spec.nodeName} ended half way. Boot that machine again, so that it finishes or cleans up. If it is gone: ${cleanUpSteps(join)}`

/** A join that ends half way keeps the steps in its record, where `join show` prints them. */
export const withCleanUp = (join: Join, ending: Ending): Ending =>
  isHalfMember(join) && isOpen(join) && ending.state !== 'waiting'
    ? { ...ending, failure: `${ending.failure ?? ending.event}\n${describeAbandoned(join)}` }
    : ending
