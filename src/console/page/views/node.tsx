// One node's name: its Node, its eviction and its joins.
import { Adopt, NodeButton } from '../dialogs/nodes.tsx'
import { Opener } from '../parts/dialog.tsx'
import { Setting } from '../parts/setting.tsx'
import { Card, Empty, Loaded } from '../parts/states.tsx'
import { Done, Facts, Time } from '../parts/text.tsx'
import { LatestJoins } from './joins.tsx'
import { driftOf, grantOf, isWorker, type Name, States, useNames } from './nodes.tsx'

function Controls(one: Name) {
  const { name, grant, uid, isEvicted } = one
  const about = { name, grant }
  return (
    <div class="buttons start">
      {isEvicted && <NodeButton verb="readmit" name={name} />}
      {uid && isWorker(one) && (
        <>
          {!isEvicted && (
            <>
              <Opener needs={['adoptNode']} grant={grant} about={name} dialog={<Adopt name={name} />}>
                Adopt
              </Opener>
              <NodeButton verb="replace" {...about} />
              <NodeButton verb="remove" {...about} />
            </>
          )}
          <NodeButton verb="evict" {...about} />
        </>
      )}
    </div>
  )
}

const Details = (one: Name) => (
  <>
    <Controls {...one} />
    <div class="halves">
      <Card title="Standing">
        <Facts
          of={{
            State: <States {...one} />,
            Evicted: one.evicted && <Done act={one.evicted} />,
            Grant: grantOf(one),
            Drift: driftOf(one),
            Roles: one.roles?.join(', '),
            Address: one.address,
            Version: one.version,
            Registered: one.createdAt && <Time at={one.createdAt} />,
          }}
        />
      </Card>
      {one.labels && (
        <Card title="Labels">
          <Setting value={one.labels} />
        </Card>
      )}
    </div>
  </>
)

/** A join's record holds no longer name. */
const LONGEST_JOINED = 63

export const NodePage = ({ name }: { name: string }) => (
  <>
    <Loaded live={useNames(name)} what="the node">
      {({ all: [one] }) =>
        one ? (
          <Details {...one} />
        ) : (
          <div class="card">
            <Empty title="No Node that you may see has this name">
              It may have been removed, or not have joined yet.
            </Empty>
          </div>
        )
      }
    </Loaded>
    {name.length <= LONGEST_JOINED && <LatestJoins filter={{ node: name }} />}
  </>
)
