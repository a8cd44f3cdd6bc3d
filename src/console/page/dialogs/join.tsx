// Letting a waiting machine in, or turning it away.
import { awaitsApproval } from '../../../api/join-summary.ts'
import type { JoinView } from '../../../api/views.ts'
import { describeApproval, describeDenial } from '../../../api/wording/joins.ts'
import { Action } from '../parts/action.tsx'
import { Opener } from '../parts/dialog.tsx'
import { Field, type Values } from '../parts/form.tsx'
import { Facts } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

export const originOf = ({ grant, source, identity, serial, uuid, macs }: JoinView) => ({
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

function Approve({ join }: { join: JoinView }) {
  const { api } = useConsole()
  const act = async ({ code, reason }: Values) => ({
    report: describeApproval(await api.approveJoin({ join: join.id, code: gainOf(join) ? code : join.code, reason })),
  })
  return (
    <Action title={`Approve ${join.nodeName}`} verb="Approve" asksReason act={act}>
      {gainOf(join) ? <AskForCode join={join} /> : <ShowCode code={join.code} />}
      <Facts of={originOf(join)} />
    </Action>
  )
}

function Deny({ join }: { join: JoinView }) {
  const { api } = useConsole()
  const act = async ({ reason }: Values) => ({ report: describeDenial(await api.denyJoin({ join: join.id, reason })) })
  return (
    <Action title={`Deny ${join.nodeName}`} verb="Deny" danger asksReason act={act}>
      <p>This ends the join for good, and the machine stops asking.</p>
      <Facts of={originOf(join)} />
    </Action>
  )
}

export function Decisions(join: JoinView) {
  const { grant, nodeName, state } = join
  return (
    <>
      {awaitsApproval(join) && (
        <Opener needs={['approveJoin']} grant={grant} look="primary" about={nodeName} dialog={<Approve join={join} />}>
          Approve
        </Opener>
      )}
      {state === 'waiting' && (
        <Opener needs={['denyJoin']} grant={grant} look="danger" about={nodeName} dialog={<Deny join={join} />}>
          Deny
        </Opener>
      )}
    </>
  )
}
