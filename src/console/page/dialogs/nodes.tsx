// What can be done to one node's name.
import type { Api } from '../../../api/client.ts'
import { describeAdoption, describeOutcome, type Verb } from '../../../api/wording/nodes.ts'
import type { NodeOutcome } from '../../../nodes/outcome.ts'
import { useGrants } from '../data.ts'
import { Action } from '../parts/action.tsx'
import { Opener } from '../parts/dialog.tsx'
import { Field, Tick, type Values } from '../parts/form.tsx'
import { Loaded } from '../parts/states.tsx'
import { useConsole } from '../session.ts'

export const toldOf = (verb: Verb, outcome: NodeOutcome) => ({
  ...outcome,
  report: describeOutcome(verb, outcome),
  finding: outcome.skipped.length > 0 && 'Not all of it was done.',
})

type Request = { name: string; reason?: string; dryRun?: true; uid?: string; machineIsOff?: true }

const DEEDS: Record<
  Verb,
  [button: string, effect: string, call: (api: Api, request: Request) => Promise<NodeOutcome>]
> = {
  evict: ['Evict', 'The Node is deleted, and its name is kept out.', (api, request) => api.evictNode(request)],
  replace: [
    'Replace',
    'The Node is deleted, so that its re-imaged machine can take the name again.',
    (api, request) => api.replaceNode(request),
  ],
  remove: [
    'Remove',
    'The Node is deleted, and its name and place are freed. Its kubelet could register again.',
    (api, request) => api.removeNode(request),
  ],
  readmit: ['Readmit', 'Machines may use the name again.', (api, { uid: _, ...request }) => api.readmitNode(request)],
}

function Deed({ verb, name }: { verb: Verb; name: string }) {
  const { api } = useConsole()
  const [button, effect, send] = DEEDS[verb]
  const call = async ({ reason, off }: Values, more: Partial<Request>) =>
    toldOf(verb, await send(api, { name, reason, machineIsOff: off ? true : undefined, ...more }))
  return (
    <Action
      title={`${button} node ${name}`}
      verb={button}
      danger={verb !== 'readmit'}
      asksReason
      plan={(options) => call(options, { dryRun: true })}
      // Only the Node that the dry run showed. Another machine may have taken the name since.
      act={(options, { nodes }) => call(options, { uid: nodes[0]?.uid ?? 'none' })}
    >
      <p>{effect}</p>
      {(verb === 'replace' || verb === 'remove') && <Tick name="off">I have made sure that the machine is off</Tick>}
    </Action>
  )
}

export const NodeButton = ({ verb, name, grant }: { verb: Verb; name: string; grant?: string }) => (
  <Opener
    needs={[`${verb}Node`]}
    grant={grant}
    look={verb === 'evict' ? 'danger' : undefined}
    about={name}
    dialog={<Deed verb={verb} name={name} />}
  >
    {DEEDS[verb][0]}
  </Opener>
)

export function Adopt({ name }: { name: string }) {
  const { api, mayOn } = useConsole()
  async function call({ grant = '', dead, reason }: Values, more: { dryRun?: true; uid?: string }) {
    const deadNodes = dead ? dead === 'yes' : undefined
    const adoption = await api.adoptNode({ name, grant, deadNodes, reason, ...more })
    return { uid: adoption.uid, report: describeAdoption(grant, [adoption]) }
  }
  return (
    <Action
      title={`Adopt node ${name}`}
      verb="Adopt"
      asksReason
      plan={(options) => call(options, { dryRun: true })}
      act={(options, { uid }) => call(options, { uid })}
    >
      <GrantField fits={(grant) => mayOn(grant, 'adoptNode')} />
      <Field label="Let the grant's rule for dead Nodes apply">
        <select name="dead">
          <option value="">as before</option>
          <option>yes</option>
          <option>no</option>
        </select>
      </Field>
    </Action>
  )
}

/** Chooses one of the grants that are not revoked. The field is there at once, so its form is incomplete until then. */
export function GrantField({ fits }: { fits(name: string): boolean }) {
  const grants = useGrants()
  const names = grants.data?.flatMap(({ name, state }) => (state !== 'revoked' && fits(name) ? name : [])) ?? []
  return (
    <>
      <Field label="Grant">
        <select name="grant" required>
          {['', ...names].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </Field>
      <Loaded live={grants} what="grants">
        {() => null}
      </Loaded>
    </>
  )
}
