import { untilComplete } from '../../../api/client.ts'
import type { NodeOutcome } from '../../../nodes/outcome.ts'
import { Destructive } from '../parts/dialog.tsx'
import { Notice, Warnings } from '../parts/states.tsx'
import { counted, Names } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

const details = (list: NodeOutcome['failed']) => list.map(({ name, detail }) => `${name}: ${detail}`)

function Outcome({ dryRun, complete, nodes, remaining, failed, skipped, warnings, notes }: NodeOutcome) {
  const names = nodes.map(({ name, ready }) => (dryRun && ready ? `${name} (ready)` : name))
  const machines = counted(nodes.length, 'machine')
  return (
    <>
      {!dryRun && (
        <Notice tone={complete ? 'good' : 'bad'}>
          {complete ? `Evicted ${machines}.` : `This is not finished. Evicted ${machines} so far.`}
        </Notice>
      )}
      {dryRun && nodes.length === 0 && <p>No machine would be evicted.</p>}
      <Names of={names}>{dryRun ? `${machines} would be removed, and kept out:` : 'These names are kept out:'}</Names>
      {remaining > 0 && <p>{counted(remaining, 'more machine')} would be left for another round.</p>}
      <Warnings tone="bad" of={details(failed)} />
      <Warnings of={[...details(skipped), ...warnings]} />
      {notes.map((note) => (
        <p key={note} class="dim">
          {note}
        </p>
      ))}
    </>
  )
}

type Evict = (options: { dryRun?: boolean; reason?: string }) => Promise<NodeOutcome>

const Eviction = ({ title, evict }: { title: string; evict: Evict }) => (
  <Destructive
    title={title}
    verb="Evict"
    plan={() => evict({ dryRun: true })}
    showPlan={Outcome}
    act={(reason) => evict({ reason })}
    showResult={Outcome}
  />
)

export function EvictNode({ name }: { name: string }) {
  const { api } = useConsole()
  return <Eviction title={`Evict node ${name}`} evict={(options) => api.evictNode({ name, ...options })} />
}

/** The service revokes the grant first, if that is not done yet, and deletes any token that it still has. */
export function EvictGrant({ grant }: { grant: string }) {
  const { api } = useConsole()
  const evict: Evict = async (options) => {
    const { complete, revocation, eviction } = await untilComplete(() =>
      api.revokeAndEvict({ name: grant, ...options }),
    )
    const tokens = revocation.failed.map(({ tokenId = '*', detail }) => ({ name: tokenId, detail }))
    return { ...eviction, complete, failed: [...tokens, ...eviction.failed] }
  }
  return <Eviction title={`Evict the machines of ${grant}`} evict={evict} />
}
