// The console with 5,000 Nodes and their joins. It prints what each step took, and asserts nothing about time.
import { expect, onTestFinished, test } from 'vitest'
import { copyJoin, startConsole } from '../../cluster/console/fleet.ts'
import { useRig } from '../../cluster/rig.ts'
import { cpuMs } from '../../cluster/runtimes/workerd.ts'
import { useBrowser } from '../../lab/browser.ts'
import { NO_KUBELETS, waitFor } from '../../lab/index.ts'

const rig = useRig(NO_KUBELETS)
const open = useBrowser()

test('with 5,000 nodes, each view holds one page, and a search of nodes asks the service for nothing', async () => {
  const grant = await rig.grant()
  await rig.service.machine(grant.pass, 'model').join()
  await copyJoin(
    rig,
    'model',
    Array.from({ length: 4999 }, (_, n) => ({ name: `bulk-${n}`, ago: n * 10_000 })),
  )
  const total = async () => (await rig.service.admin('GET', '/joins?order=newest&limit=1')).body.total
  await waitFor("the API server's cache", async () => (await total()) === 5000)
  const local = await startConsole(rig.plane.kubeconfig)
  onTestFinished(local.stop)
  const page = await open(await local.newLink())
  page.setDefaultTimeout(300_000)
  const browser = await page.context().newCDPSession(page)
  await browser.send('Performance.enable', { timeDomain: 'threadTicks' })

  const readings = async () => ({
    elapsed: performance.now(),
    service: await cpuMs(local.pid),
    page:
      1000 * (await browser.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration').value,
  })
  const costs = {}
  async function step(name: string, act: () => Promise<unknown>, shown: string | RegExp) {
    const before = await readings()
    await act()
    await page.getByText(shown).first().waitFor()
    const after = await readings()
    costs[name] = Object.fromEntries(Object.keys(after).map((key) => [key, Math.round(after[key] - before[key])]))
    expect(await page.locator('*').count(), name).toBeLessThan(1500)
  }
  const go = (view: string) => () => page.evaluate(`location.hash = '#/${view}'`)

  await page.getByText(/checks passed/).waitFor()
  await step('grants', go('grants'), 'Who may join')
  await step('the first nodes', go('nodes'), 'bulk-0')
  await step('the other nodes', async () => {}, '1–50 of 5,000')
  await page.context().setOffline(true)
  await step('a search of nodes', () => page.getByLabel('Search by name').fill('bulk-4321'), 'bulk-4321')
  await page.context().setOffline(false)
  await step('a node', go('nodes/bulk-4321'), 'Node registered')
  await step('their grant', go(`grants/${grant.name}`), /^5,000 nodes, \d/)
  await step('joins', go('joins'), 'Node registered')
  await page.getByText('1–50 of 5,000').waitFor()
  await step('the overview', go('overview'), /^5,000$/)
  console.log('Milliseconds: elapsed, and CPU time of the service and of the page', costs)
})
