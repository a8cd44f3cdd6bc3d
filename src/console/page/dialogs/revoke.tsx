// Revoking a grant or a token, and the freeze, which revokes every token.
import type { ComponentChildren } from 'preact'
import { type OutputOf, untilComplete } from '../../../api/client.ts'
import type { Revocation } from '../../../containment/report.ts'
import type { TokenSummary } from '../../../tokens/summary.ts'
import { useAction } from '../live.ts'
import { Destructive, Dialog, Opener, Reason, Submit } from '../parts/dialog.tsx'
import { Form } from '../parts/form.tsx'
import { Notice, Warnings } from '../parts/states.tsx'
import { counted, Names } from '../parts/text.tsx'
import { useConsole } from '../session.ts'
import { EvictGrant } from './evict.tsx'

const Doubts = ({ clashes, unpinned }: Pick<Revocation, 'clashes' | 'unpinned'>) => (
  <>
    <Warnings of={clashes?.map(({ detail }) => detail)} />
    {unpinned > 0 && (
      <Notice tone="warn">
        {counted(unpinned, 'unpinned token')} could take any name. Look for Nodes that you do not know.
      </Notice>
    )}
  </>
)

const Plan = ({ plan, children }: { plan: OutputOf<'planRevocation'>; children: ComponentChildren }) => (
  <>
    <p>{children}</p>
    {plan.tokens.length === 0 && <p>No token would be deleted.</p>}
    <Names of={plan.tokens.map(({ id, nodeName }) => (nodeName ? `${id} (${nodeName})` : id))}>
      {counted(plan.tokens.length, 'token')} would be deleted:
    </Names>
    <Names of={plan.stillTrusted}>{counted(plan.stillTrusted.length, 'machine')} would stay in the cluster:</Names>
    <Doubts {...plan} />
    <Names of={plan.notStopped?.items.map(({ id }) => id) ?? []}>Other tools' tokens would still work:</Names>
    <Warnings of={plan.notStopped?.warnings} />
  </>
)

function Result({ of, children }: { of: Revocation; children: string }) {
  const { complete, deleted, failed, tokensValidUntil, stillTrusted } = of
  const until = new Date(tokensValidUntil).toLocaleString()
  return (
    <>
      <Notice tone={complete ? 'good' : 'bad'}>
        {complete
          ? `${children} Deleted ${counted(deleted.length, 'token')}. The API server may remember a deleted token until ${until}.`
          : `This is not finished. Deleted ${counted(deleted.length, 'token')}, but others may work until ${until}.`}
      </Notice>
      <Warnings tone="bad" of={failed.map(({ tokenId, detail }) => (tokenId ? `${tokenId}: ${detail}` : detail))} />
      <Doubts {...of} />
      <Names of={stillTrusted.map(({ nodeName }) => nodeName)}>
        These machines stay trusted until they are evicted:
      </Names>
    </>
  )
}

export function RevokeGrant({ name }: { name: string }) {
  const { api } = useConsole()
  return (
    <Destructive
      title={`Revoke grant ${name}`}
      verb="Revoke grant"
      plan={() => api.planRevocation({ grant: name })}
      showPlan={(plan) => <Plan plan={plan}>Its user-data would stop working, for good.</Plan>}
      act={(reason) => untilComplete(() => api.revokeGrant({ name, reason }))}
      showResult={(result) => (
        <>
          <Result of={result}>The grant is revoked.</Result>
          {result.stillTrusted.length > 0 && (
            <Opener needs={['revokeAndEvict', 'evictGrantNodes']} look="danger" dialog={<EvictGrant grant={name} />}>
              Evict these machines
            </Opener>
          )}
        </>
      )}
    />
  )
}

export function RevokeToken({ token }: { token: TokenSummary }) {
  const { api } = useConsole()
  const { id, kind } = token
  const any = kind === 'foreign' ? 'true' : undefined
  const effect = kind === 'join' ? 'Its join would end, for good.' : 'No more machines could join with it.'
  return (
    <Destructive
      title={`Revoke token ${id}`}
      verb="Revoke token"
      plan={() => api.planRevocation({ token: id, any })}
      showPlan={(plan) => (
        <>
          <Plan plan={plan}>{effect}</Plan>
          {kind === 'foreign' && <p>kubejoin did not make it, so whatever still uses it would stop working.</p>}
          {token.warning && <Notice tone="bad">{token.warning}</Notice>}
        </>
      )}
      act={(reason) => api.revokeToken({ id, reason, any })}
      showResult={(result) => <Result of={result}>The token is revoked.</Result>}
    />
  )
}

export function Freeze() {
  const { api } = useConsole()
  return (
    <Destructive
      title="Freeze all joins"
      verb="Freeze"
      plan={() => api.planRevocation()}
      showPlan={(plan) => <Plan plan={plan}>No machine could join through kubejoin until you thaw.</Plan>}
      act={(reason) => untilComplete(() => api.freeze({ reason }))}
      showResult={(result) => (
        <>
          <Result of={result}>Joins are frozen.</Result>
          <Names of={result.notStopped.items.map(({ id }) => id)}>
            Other tools' tokens still work. You can revoke them under Tokens:
          </Names>
          <Warnings of={result.notStopped.warnings} />
        </>
      )}
    />
  )
}

export function Thaw() {
  const { api, show } = useConsole()
  const action = useAction((reason?: string) => api.thaw({ reason }).then(() => show()))
  return (
    <Dialog title="Thaw joins">
      <Form onSubmit={({ reason }) => action.run(reason)}>
        <p>The user-data of every active grant will work again. If any has leaked, revoke its grant first.</p>
        <Reason />
        <Submit action={action}>Thaw</Submit>
      </Form>
    </Dialog>
  )
}
