// One join: its story, and its approval.
import { awaitsApproval, checkOf, nodeNowOf, shownState } from '../../../api/join-summary.ts'
import type { JoinView } from '../../../api/views.ts'
import { SECOND } from '../../../lib/time.ts'
import { useAction, useLive } from '../live.ts'
import { Dialog, Opener, Reason, Submit } from '../parts/dialog.tsx'
import { Field, Form } from '../parts/form.tsx'
import { Loaded, Notice, Warnings } from '../parts/states.tsx'
import { Badge, Done, Facts, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'
import { EvictNode } from './evict.tsx'

const originOf = ({ grant, source, identity, serial, uuid, macs }: JoinView) => ({
  Grant: grant,
  Source: source,
  'Proved identity': identity,
  'Serial (unverified)': serial,
  'UUID (unverified)': uuid,
  'MACs (unverified)': macs?.join(', '),
})

const ShowCode = ({ code }: { code?: string }) => (
  <>
    <p>Anyone with the user-data can ask under any name. Approve only if your machine's console shows this code:</p>
    <p class="code">{code}</p>
  </>
)

/** An admin must type the code of a machine that gains this much, and is not shown it. */
export const gainOf = ({ role, replaces, nodeName }: JoinView) =>
  role ? "be given the cluster's keys" : replaces && `take the place of Node ${nodeName}`

const AskForCode = ({ join }: { join: JoinView }) => (
  <>
    <p>This machine will {gainOf(join)}, and anyone with the user-data can ask under any name.</p>
    <Field label="Code" hint="As your machine's own console shows it.">
      <input name="code" required autofocus autocomplete="off" maxLength={16} />
    </Field>
  </>
)

export function Approve({ join }: { join: JoinView }) {
  const { api, show } = useConsole()
  const action = useAction(({ code, reason }: Record<string, string>) =>
    api.approveJoin({ join: join.id, code: gainOf(join) ? code : join.code, reason }).then(() => show()),
  )
  return (
    <Dialog title={`Approve ${join.nodeName}`}>
      <Form onSubmit={action.run}>
        {gainOf(join) ? <AskForCode join={join} /> : <ShowCode code={join.code} />}
        <Facts of={originOf(join)} />
        <Reason />
        <Submit action={action}>Approve</Submit>
      </Form>
    </Dialog>
  )
}

export const ApproveButton = (join: JoinView) =>
  awaitsApproval(join) && (
    <Opener needs={['approveJoin']} look="primary" about={join.nodeName} dialog={<Approve join={join} />}>
      Approve
    </Opener>
  )

function Story(join: JoinView) {
  const { token, admitted, revoked, released, failure, clash, warnings } = join
  return (
    <>
      {clash && <Notice tone="bad">{`The Node of this name is not this machine's: ${clash.detail}`}</Notice>}
      <Warnings of={warnings} />
      {failure && (
        <section aria-label="Failure">
          <h3>Failure</h3>
          <pre class="failure">{failure}</pre>
        </section>
      )}
      <Facts
        of={{
          State: <Badge state={shownState(join)} />,
          Checked: checkOf(join),
          'Node now': nodeNowOf(join),
          ...originOf(join),
          'Approval code': awaitsApproval(join) && !gainOf(join) && join.code,
          Token: token && `${token.id}, ${join.pinned ? 'pinned' : 'not pinned'}${token.deletedAt ? ', deleted' : ''}`,
          Approved: admitted && <Done act={admitted} />,
          Revoked: revoked && <Done act={revoked} />,
          Released: released && <Done act={released} />,
          Join: <code>{join.id}</code>,
        }}
      />
      <section aria-label="Timeline">
        <h3>
          Timeline, from <Time at={join.timeline[0]?.at ?? join.createdAt} />
        </h3>
        <ol class="timeline">
          {join.timeline.map(({ at, event }, index) => (
            <li key={index}>
              <time dateTime={at} title={at}>
                {new Date(at).toLocaleTimeString('en', { hourCycle: 'h23' })}
              </time>
              <span>{event}</span>
            </li>
          ))}
        </ol>
      </section>
      <div class="buttons">
        <ApproveButton {...join} />
        {join.trusted && (
          <Opener needs={['evictNode']} look="danger" dialog={<EvictNode name={join.nodeName} />}>
            Evict
          </Opener>
        )}
      </div>
    </>
  )
}

function JoinDetail({ id, name }: { id: string; name: string }) {
  const { api } = useConsole()
  const join = useLive(() => api.getJoin({ join: id }), [id], 3 * SECOND)
  return (
    <Dialog title={`Join of ${name}`}>
      <Loaded live={join} what="the join">
        {Story}
      </Loaded>
    </Dialog>
  )
}

/** A node's name, which opens its join if it has one. */
export function JoinLink({ id, name: given }: { id?: string; name: string }) {
  const { may } = useConsole()
  // A machine that has not chosen a name is recorded under a dash, and no real name begins with one.
  const name = given.startsWith('-') ? 'an unnamed machine' : given
  if (!id || !may('getJoin')) return <strong>{name}</strong>
  return (
    <Opener needs={[]} look="link" dialog={<JoinDetail id={id} name={name} />}>
      {name}
    </Opener>
  )
}
