import { expect, test } from 'vitest'
import { REGIONS_WITHOUT_URLS } from '../../src/deploy/aws/options.ts'
import { templateOf } from '../../src/deploy/aws/template.ts'
import { attempt } from '../lab/index.ts'
import cfnLint from './cfn-lint.needs.ts'

const lint = async (template, regions = 'eu-west-1') =>
  attempt(await cfnLint(), ['--regions', regions, '--', '-'], { input: JSON.stringify(template) })

const EVERY_OPTION = {
  domain: { name: 'join.example.com', zoneId: 'Z0123456789' },
  vpc: { subnets: ['subnet-0123abcd'], securityGroups: ['sg-0123abcd'] },
  alarmActions: ['arn:aws:sns:eu-west-1:123456789012:pager'],
}

test.each([{ alarmActions: [] }, EVERY_OPTION])('cfn-lint finds nothing in the template (%#)', async (options) => {
  expect(await lint(templateOf('kubejoin', options))).toMatchObject({ status: 0, stdout: '' })
})

test('cfn-lint does find a wrong property', async () => {
  const template = templateOf('kubejoin', EVERY_OPTION)
  template.Resources.Url.Properties.AuthType = 'OPEN'
  expect((await lint(template)).stdout).toContain('OPEN')
})

/** The regions that cfn-lint's findings name. */
async function faultyRegions(options) {
  const { stdout } = await lint(templateOf('kubejoin', options), 'ALL_REGIONS')
  return [...new Set(stdout.match(/(?<=')[a-z]+(-[a-z]+)+-\d(?=')/g))].sort()
}

test('the template with a function URL fails in just the regions where the command refuses it', async () => {
  expect(await faultyRegions({ alarmActions: [] })).toEqual(REGIONS_WITHOUT_URLS)
})

test('the template with a domain passes in every region', async () => {
  expect(await faultyRegions({ alarmActions: [], domain: EVERY_OPTION.domain, withoutUrl: true })).toEqual([])
})
