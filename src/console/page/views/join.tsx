// One join's story.
import { useEffect } from 'preact/hooks'
import { awaitsApproval, checkOf, nodeNowOf, shownState } from '../../../api/join-summary.ts'
import type { JoinView } from '../../../api/views.ts'
import { SECOND } from '../../../lib/time.ts'
import { Decisions, gainOf, originOf } from '../dialogs/join.tsx'
import { NodeButton } from '../dialogs/nodes.tsx'
import { RevokeTokenButton } from '../dialogs/tokens.tsx'
import { useLive } from '../live.ts'
import { GrantLink, NodeLink, nameOfMachine } from '../parts/links.tsx'
import { Card, Loaded, Notice, Warnings } from '../parts/states.tsx'
import { Badge, clockTime, Done, Facts, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'

function Story(join: JoinView) {
  const { nodeName, grant, token, admitted, revoked, released, failure, clash, warnings, timeline } = join
  return (
    <>
      <div class="buttons start">
        <Decisions {...join} />
        {token && !token.deletedAt && <RevokeTokenButton id={token.id} />}
        {join.trusted && !join.role && <NodeButton verb="evict" name={nodeName} grant={grant} />}
      </div>
      {clash && <Notice tone="bad">{`The Node of this name is not this machine's: ${clash.detail}`}</Notice>}
      <Warnings of={warnings} />
      {failure && (
        <Card title="Failure">
          <pre class="failure">{failure}</pre>
        </Card>
      )}
      <div class="halves">
        <Card title="Standing">
          <Facts
            of={{
              State: <Badge state={shownState(join)} />,
              Checked: checkOf(join),
              Node: join.trustedAt && <NodeLink name={nodeName} />,
              'Node now': nodeNowOf(join),
              Role: join.role,
              ...originOf(join),
              Grant: <GrantLink name={grant} />,
              'Approval code': awaitsApproval(join) && !gainOf(join) && join.code,
              'Secrets given': join.secrets?.join(', '),
              Pass: join.passId,
              Token:
                token && `${token.id}, ${join.pinned ? 'pinned' : 'not pinned'}${token.deletedAt ? ', deleted' : ''}`,
              Approved: admitted && <Done act={admitted} />,
              Revoked: revoked && <Done act={revoked} />,
              Released: released && <Done act={released} />,
              Join: <code>{join.id}</code>,
            }}
          />
        </Card>
        <Card title="Timeline" aside={<Time at={timeline[0]?.at ?? join.createdAt} />}>
          <ol class="timeline">
            {timeline.map(({ at, event }, index) => (
              <li key={index}>
                <time dateTime={at} title={at}>
                  {clockTime(at)}
                </time>
                <span>{event}</span>
              </li>
            ))}
          </ol>
        </Card>
      </div>
    </>
  )
}

export function JoinPage({ name: item }: { name: string }) {
  const { api, retitle } = useConsole()
  const join = useLive(() => api.getJoin({ join: item }), [item], 3 * SECOND)
  const nodeName = join.data?.nodeName
  useEffect(() => {
    if (nodeName) retitle({ item, name: `of ${nameOfMachine(nodeName)}` })
  }, [item, nodeName])
  return (
    <Loaded live={join} what="the join">
      {Story}
    </Loaded>
  )
}
