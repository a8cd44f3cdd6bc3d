import { expect, test } from 'vitest'
import script from '../../../src/proofs/aws-role.sh'
import { run } from '../../lab/index.ts'
import { newInstance } from '../../platforms/sts.ts'

// These functions only compute, so they can run on this host.
test.each([
  ['dash', 'eu-west-1', 'sts.eu-west-1.amazonaws.com'],
  ['dash', 'us-gov-east-1', 'sts.us-gov-east-1.amazonaws.com'],
  ['sh', 'eusc-de-east-1', 'sts.eusc-de-east-1.amazonaws.eu'],
  ['bash', 'cn-north-1', 'sts.cn-north-1.amazonaws.com.cn'],
])("%s signs for %s as the AWS SDK's signer does", async (shell, region, host) => {
  // Random keys put every kind of byte, NUL and newline included, through the shell's HMAC.
  const instances = Array.from({ length: 8 }, () => newInstance({ region }))
  const [time, machineKey] = ['20300101T090000Z', 'ab'.repeat(32)]
  const calls = instances.map(
    ({ credentials }) => `sign_for_sts ${credentials.secretAccessKey} ${credentials.sessionToken} ${region} ${time}`,
  )

  const printed = await run(shell, [], {
    input: `set -euf\nKJ_STS_HOST= KJ_CLUSTER_ID=c1 MACHINE_KEY=${machineKey}\n${script}\n${calls.join('\n')}\n`,
  })

  const proofs = await Promise.all(instances.map((instance) => instance.prove(host, 'c1', machineKey, time)))
  expect(printed.trim().split('\n')).toEqual(proofs.map((proof) => proof.split(',')[4]))
})
