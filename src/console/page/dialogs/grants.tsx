// What can be done to a grant that exists, apart from editing it.
import { rotateFully, untilComplete } from '../../../api/client.ts'
import type { GrantView } from '../../../api/views.ts'
import { describeEdit } from '../../../api/wording/grants.ts'
import { describeExpiry } from '../../../api/wording/phrases.ts'
import * as words from '../../../api/wording/revocations.ts'
import { NEVER, parseDuration, parseExpiry, timestamp } from '../../../lib/time.ts'
import { usualTtl } from '../../../model/lifetime.ts'
import { Action, previewed } from '../parts/action.tsx'
import { Opener } from '../parts/dialog.tsx'
import { Text, Tick, type Values } from '../parts/form.tsx'
import { useConsole } from '../session.ts'
import { toldOf } from './nodes.tsx'
import { UserDataButton } from './user-data.tsx'

interface Named {
  name: string
}

/** A dry run is one call. The action itself may need several. */
export const fully = <T extends { complete: boolean }>(call: () => Promise<T>, dryRun?: boolean) =>
  dryRun ? call() : untilComplete(call)

function Extend({ name, spec }: GrantView) {
  const { api } = useConsole()
  async function save(expiresAt: string, resourceVersion: string, dryRun?: true) {
    const saved = await api.patchGrant({ name, spec: { expiresAt }, resourceVersion, dryRun })
    return { expiresAt, resourceVersion, report: describeEdit(saved, dryRun), warnings: saved.warnings }
  }
  async function plan({ ttl = '' }: Values) {
    const ms = parseDuration(ttl)
    if (!(ms > 0) && ttl !== NEVER)
      throw new Error(`"${ttl}" is not a duration. Give one such as 12h or 30d, or never.`)
    const expiresAt = ttl === NEVER ? ttl : timestamp(Date.now() + ms)
    const current = await api.getGrant({ name })
    if (current.state === 'revoked')
      throw new Error(`Grant "${name}" is revoked for good. Duplicate it to make a new one.`)
    if (parseExpiry(expiresAt) < parseExpiry(current.spec.expiresAt))
      throw new Error(`That would end the grant sooner. ${describeExpiry(current.spec.expiresAt)}`)
    return save(expiresAt, current.resourceVersion, true)
  }
  return (
    <Action
      title={`Extend grant ${name}`}
      verb="Extend"
      plan={plan}
      act={(_, { expiresAt, resourceVersion }) => save(expiresAt, resourceVersion)}
    >
      <p>The user-data that you have given out works until the new time.</p>
      <Text
        name="ttl"
        label="From now, lasts for"
        hint="Such as 12h, 90d or never."
        initial={usualTtl(spec)}
        required
      />
    </Action>
  )
}

export const ExtendButton = (grant: GrantView) =>
  !['revoked', 'spent'].includes(grant.state) &&
  grant.spec.expiresAt !== NEVER && (
    <Opener needs={['getGrant', 'patchGrant']} grant={grant.name} about={grant.name} dialog={<Extend {...grant} />}>
      Extend
    </Opener>
  )

export function Pause({ name }: Named) {
  const { api } = useConsole()
  const steps = previewed(async ({ reason }, dryRun) => {
    const pause = await fully(() => api.pauseGrant({ name, reason, dryRun }), dryRun)
    return { ...pause, report: words.describePause(name, pause) }
  })
  return <Action title={`Pause grant ${name}`} verb="Pause" {...steps} />
}

export function Resume({ name }: Named) {
  const { api } = useConsole()
  const act = async ({ reason }: Values) => ({
    report: words.describeResumption(name, await api.resumeGrant({ name, reason })),
  })
  return (
    <Action title={`Resume grant ${name}`} verb="Resume" asksReason act={act}>
      <p>Its user-data will work again, and the machines that wait will join.</p>
    </Action>
  )
}

export function Rotate({ name }: Named) {
  const { api } = useConsole()
  const steps = previewed(async ({ overlap, reason }, dryRun) => {
    const rotate = () => api.rotateGrant({ name, overlap, reason, dryRun })
    const rotation = dryRun ? await rotate() : (await rotateFully(rotate)).total
    return {
      report: words.describeRotation(rotation),
      warnings: rotation.warnings,
      complete: rotation.revocation?.complete,
      more: !dryRun && <UserDataButton name={name} />,
    }
  })
  return (
    <Action title={`Rotate grant ${name}`} verb="Rotate" danger {...steps}>
      <Text
        name="overlap"
        label="Earlier user-data works for"
        hint="Such as 7d. With 0, it and its tokens end now."
        initial="0"
        required
      />
    </Action>
  )
}

function Revoke({ name }: Named) {
  const { api } = useConsole()
  const steps = previewed(async ({ reason }, dryRun) => {
    const revocation = await fully(() => api.revokeGrant({ name, reason, dryRun }), dryRun)
    return {
      complete: revocation.complete,
      report: words.describeGrantRevocation(name, revocation),
      more: !dryRun && revocation.stillTrusted.length > 0 && <EvictMachinesButton name={name} isRevoked />,
    }
  })
  return <Action title={`Revoke grant ${name}`} verb="Revoke grant" danger {...steps} />
}

export const RevokeButton = ({ name }: Named) => (
  <Opener needs={['revokeGrant']} grant={name} look="danger" about={name} dialog={<Revoke name={name} />}>
    Revoke
  </Opener>
)

export function Delete({ name }: Named) {
  const { api } = useConsole()
  const steps = previewed(async ({ reason }, dryRun) => {
    const revocation = await fully(() => api.deleteGrant({ name, reason, dryRun: dryRun && 'true' }), dryRun)
    return { ...revocation, report: words.describeDeletion(name, revocation) }
  })
  return <Action title={`Delete grant ${name}`} verb="Delete grant" danger {...steps} />
}

function EvictMachines({ name, isRevoked }: Named & { isRevoked: boolean }) {
  const { api, mayOn } = useConsole()
  const mayRevoke = mayOn(name, 'revokeAndEvict')
  const steps = previewed(async ({ revoke, released, ...narrowing }, dryRun) => {
    const request = { ...narrowing, includeReleased: released ? true : undefined, dryRun }
    // Revoking again deletes any token that an earlier revocation left.
    if (!(revoke || (isRevoked && mayRevoke)))
      return toldOf('evict', await fully(() => api.evictGrantNodes({ grant: name, ...request }), dryRun))
    const { complete, revocation, eviction } = await fully(() => api.revokeAndEvict({ name, ...request }), dryRun)
    const { report, warnings, finding } = toldOf('evict', eviction)
    const isNews = !isRevoked || revocation.deleted.length > 0 || !revocation.complete
    return {
      complete,
      warnings,
      finding,
      report: [...(isNews ? words.describeGrantRevocation(name, revocation) : []), ...report],
    }
  })
  return (
    <Action title={`Evict the machines of ${name}`} verb="Evict" danger {...steps}>
      {!isRevoked && mayRevoke && <Tick name="revoke">Revoke the grant first, so that no more can join</Tick>}
      <details>
        <summary>Choose which machines</summary>
        <Text name="since" label="Joined since" hint="A time, or a duration such as 2h." />
        <Text name="source" label="Source" hint="An address or a CIDR range." />
        <Text name="pass" label="Pass" hint="Its id." />
        <Tick name="released">Also machines whose Nodes were deleted earlier</Tick>
      </details>
    </Action>
  )
}

export const EvictMachinesButton = (props: Named & { isRevoked: boolean }) => (
  <Opener
    needs={['evictGrantNodes']}
    grant={props.name}
    look="danger"
    about={`of ${props.name}`}
    dialog={<EvictMachines {...props} />}
  >
    Evict machines
  </Opener>
)
