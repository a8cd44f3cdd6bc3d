import { expect, onTestFinished, test } from 'vitest'
import { jsonApi, startKubejoin, succeeded, waitFor } from '../../lab/index.ts'
import { expectRefusal } from '../../machine/host/reset.ts'
import { applyGrant } from '../../machine/stand-ins/joining.ts'
import { bootWithImages, initCluster, LOAD_IMAGES, startExternalEtcd } from './kubeadm-cluster.ts'

const ADDRESSES = ['192.0.2.11', '192.0.2.12']
const LONG = { timeout: 600_000, interval: 2000 }
const MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml'

test("with an external etcd, a reset deletes the cluster's keys only while another API server works", async () => {
  const etcd = await startExternalEtcd()
  onTestFinished(etcd.stop)
  const plane = await initCluster(ADDRESSES, { etcd: etcd.config }, etcd.files)
  onTestFinished(plane.stop)
  onTestFinished(plane.first.stop)
  const kubejoin = await startKubejoin(plane, { installFlags: ['--allow', 'control-plane-joins'] })
  onTestFinished(kubejoin.stop)
  const userData = await applyGrant(kubejoin, 'cp2', { role: 'control-plane', singleUse: true, preJoin: [LOAD_IMAGES] })
  const cp2 = await bootWithImages({ name: 'cp2', userData, interfaces: [[`${ADDRESSES[1]}/24`]] })
  onTestFinished(cp2.stop)
  await expect.poll(cp2.output, LONG).toContain('Node cp2 has joined')
  const firstIsReady = () =>
    succeeded(jsonApi(`https://${ADDRESSES[0]}:6443`, plane.ca)('GET', '/readyz')).then(
      () => true,
      () => false,
    )

  await plane.first.run(`mv ${MANIFEST} /root`)
  await expect.poll(firstIsReady, LONG).toBe(false)
  await waitFor('the other API server', () => succeeded(plane.api('GET', '/readyz')))
  await expectRefusal(cp2, 'no other API server')

  await plane.first.run(`mv /root/kube-apiserver.yaml ${MANIFEST}`)
  await expect.poll(firstIsReady, LONG).toBe(true)
  expect(await cp2.run('kubejoin-reset', LONG)).toContain(etcd.config.external.keyFile)
  await cp2.run('test ! -e /etc/kubernetes/pki/ca.key')
})
