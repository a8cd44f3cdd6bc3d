import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { POD_IMAGE_FILE } from '../../../src/lab/machines/image.ts'
import { machineImage } from '../../lab/index.ts'
import { serveHttps } from './servers.ts'

const digestOf = (data) => `sha256:${createHash('sha256').update(data).digest('hex')}`

/** Just enough of an image registry to give the lab's busybox under any name. With `login`, it demands that `USER:PASSWORD`. */
export async function serveRegistry(address: string, login?: string | (() => string)) {
  const archive = (await machineImage()).root + POD_IMAGE_FILE
  const blobs = new Map()
  function add(kind: string, data: Buffer) {
    const descriptor = { mediaType: `application/vnd.oci.image.${kind}`, digest: digestOf(data), size: data.length }
    blobs.set(descriptor.digest, { ...descriptor, data })
    return descriptor
  }
  const member = (name: string) => execFileSync('tar', ['-xOf', archive, name], { maxBuffer: 2 ** 26 })
  const config = add('config.v1+json', member('config.json'))
  const layers = [add('layer.v1.tar', member('layer.tar'))]
  const manifest = add('manifest.v1+json', Buffer.from(JSON.stringify({ schemaVersion: 2, config, layers })))

  return serveHttps(address, (request, response) => {
    const wanted = typeof login === 'function' ? login() : login
    if (wanted && request.headers.authorization !== `Basic ${Buffer.from(wanted).toString('base64')}`)
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="lab"' }).end()
    const { mediaType, digest, size, data } = blobs.get(/sha256:\w+/.exec(request.url)?.[0] ?? manifest.digest)
    response.writeHead(200, { 'content-type': mediaType, 'content-length': size, 'docker-content-digest': digest })
    response.end(data)
  })
}
