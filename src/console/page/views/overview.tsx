import type { GrantView } from '../../../api/views.ts'
import type { Diagnosis, Finding } from '../../../doctor/finding.ts'
import { MINUTE, SECOND, timestamp } from '../../../lib/time.ts'
import { linkTo, useAddress } from '../address.ts'
import { useGrants, useNewestJoins, useWaiting } from '../data.ts'
import { ExtendButton } from '../dialogs/grants.tsx'
import { type Live, useLive } from '../live.ts'
import { Chart, totalOf } from '../parts/chart.tsx'
import { Choice } from '../parts/form.tsx'
import { GrantLink } from '../parts/links.tsx'
import { Card, Empty, Loaded } from '../parts/states.tsx'
import { Advice, Badge, counted, number, Time } from '../parts/text.tsx'
import { useConsole } from '../session.ts'
import { isReady, isRunningOut, SOON_DAYS } from './grants.tsx'
import { JoinTable } from './joins.tsx'

const SPANS: Record<string, string> = { '2h': '2 hours', '24h': '24 hours', '6d': '6 days', '24d': '24 days' }
const MOST_GRANTS = 4

interface TileProps<T> {
  label: string
  live: Live<T>
  count(data: T): number
  href: string
  alarm?: string
}

function Tile<T>({ label, live: { data, error, late }, count, href, alarm }: TileProps<T>) {
  const value = data && count(data)
  return (
    <a class="card tile" href={href}>
      <span class="dim">{label}</span>
      <strong class={value ? alarm : undefined}>{value === undefined ? '–' : number(value)}</strong>
      {(error || late) && <small class="failing">{data ? 'May be out of date' : 'Not known'}</small>}
    </a>
  )
}

const Findings = ({ of }: { of: Finding[] }) => (
  <ul class="list">
    {of.map(({ check, status, detail, fix }) => (
      <li key={check + detail}>
        <div>
          <Badge state={status} /> <strong>{check}</strong>
          <small>
            {detail} {fix && <Advice text={fix} />}
          </small>
        </div>
      </li>
    ))}
  </ul>
)

function Verdict({ healthy, findings }: Diagnosis) {
  const having = (...statuses: Finding['status'][]) =>
    statuses.flatMap((wanted) => findings.filter(({ status }) => status === wanted))
  const [passed, unchecked] = [having('ok'), having('unchecked')]
  const fault = having('failed').length > 0 ? 'A check has failed' : 'Not every check could finish'
  return (
    <>
      <p class={`verdict ${healthy ? 'good' : 'bad'}`}>{healthy ? 'No check has failed' : fault}</p>
      <Findings of={having('failed', 'warning')} />
      <details>
        <summary>
          {counted(passed.length, 'check')} passed{unchecked.length > 0 && `, ${unchecked.length} unchecked`}
        </summary>
        <Findings of={[...unchecked, ...passed]} />
      </details>
    </>
  )
}

/** The doctor mints a token, so its timer is slow. It also runs after an action, a freeze, a thaw or an outage. */
function Health() {
  const { api, outage } = useConsole()
  const diagnosis = useLive(() => api.getDiagnosis(), [], 5 * MINUTE)
  const again = (
    <button type="button" onClick={diagnosis.reload}>
      Check again
    </button>
  )
  return (
    <Card title="Health" aside={again}>
      {outage ? (
        <p class="verdict bad">Not known, as there is no answer</p>
      ) : (
        <Loaded live={diagnosis} what="the checks" isDated>
          {(data) => (
            <>
              <Verdict {...data} />
              <small>
                Checked <Time at={timestamp(diagnosis.at ?? 0)} />
              </small>
            </>
          )}
        </Loaded>
      )}
    </Card>
  )
}

function RunningOut(grants: GrantView[]) {
  // Those that can still be saved come first, and then the latest to have expired.
  const distance = ({ spec }: GrantView) => Math.abs(Date.parse(spec.expiresAt) - Date.now())
  const hasExpired = ({ state }: GrantView) => Number(state === 'expired')
  const due = grants.filter(isRunningOut).sort((a, b) => hasExpired(a) - hasExpired(b) || distance(a) - distance(b))
  if (due.length === 0)
    return (
      <Empty title={`No grant ends within ${SOON_DAYS} days`}>
        Extend a grant before it ends, or its machines stop joining. <a href={linkTo('grants')}>See all grants</a>.
      </Empty>
    )
  return (
    <ul class="list">
      {due.slice(0, MOST_GRANTS).map((grant) => (
        <li key={grant.uid}>
          <div>
            <strong>
              <GrantLink name={grant.name} />
            </strong>
            <small class={hasExpired(grant) ? 'failing' : ''}>
              {hasExpired(grant) ? 'Expired' : 'Expires'} <Time at={grant.spec.expiresAt} />
            </small>
          </div>
          <ExtendButton {...grant} />
        </li>
      ))}
      {due.length > MOST_GRANTS && (
        <li>
          <a href={linkTo('grants')}>and {due.length - MOST_GRANTS} more</a>
        </li>
      )}
    </ul>
  )
}

export function Overview() {
  const { api, may } = useConsole()
  const { filters, setFilter } = useAddress()
  const within = filters.within && Object.hasOwn(SPANS, filters.within) ? filters.within : '24h'
  const counts = useLive(() => api.countJoins({ within }), [within], 10 * SECOND)
  const [grants, waiting, joins] = [useGrants('true'), useWaiting(), useNewestJoins({ limit: 6 })]
  const tile = (outcome: 'joined' | 'failed', word: string, alarm?: string) => (
    <Tile
      label={`${word} in ${SPANS[within]}`}
      live={counts}
      count={({ periods }) => totalOf(periods, outcome)}
      href={linkTo('joins', { outcome, since: within })}
      alarm={alarm}
    />
  )
  const legend = (
    <div class="legend">
      <span class="joined">Joined</span>
      <span class="failed">Failed</span>
      <Choice label="Time span" value={within} onChange={setFilter('within')} options={Object.entries(SPANS)} />
    </div>
  )
  return (
    <>
      <div class="tiles">
        {tile('joined', 'Joined')}
        {tile('failed', 'Failed', 'bad')}
        <Tile
          label="Waiting for approval"
          live={waiting}
          count={(all) => all.length}
          href={linkTo('approvals')}
          alarm="warn"
        />
        <Tile
          label="Grants ready"
          live={grants}
          count={(all) => all.filter(isReady).length}
          href={linkTo('grants', { show: 'ready' })}
        />
      </div>
      <div class="columns">
        <div>
          <Card title="Joins over time" aside={legend}>
            <Loaded live={counts} what="the counts">
              {({ periods }) => <Chart periods={periods} />}
            </Loaded>
          </Card>
          <Card title="Latest joins" aside={<a href={linkTo('joins')}>See all</a>}>
            <Loaded live={joins} what="joins">
              {({ items }) => <JoinTable joins={items} brief />}
            </Loaded>
          </Card>
        </div>
        <div>
          {may('getDiagnosis') && <Health />}
          <Card title="Grants about to expire">
            <Loaded live={grants} what="grants">
              {RunningOut}
            </Loaded>
          </Card>
        </div>
      </div>
    </>
  )
}
