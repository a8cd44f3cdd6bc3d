// The program that the script leaves on a machine. It holds no secret, and never calls the service.
import type { NodeSoftware } from '../../distributions/types.ts'
import address from './address.sh'
import basics from './basics.sh'
import certificate from './certificate.sh'
import clusterData from './cluster-data.sh'
import complaints from './complaints.sh'
import datastore from './datastore.sh'
import dropIn from './drop-in.sh'
import files from './files.sh'
import guard from './guard.sh'
import http from './http.sh'
import node from './node.sh'
import owner from './owner.sh'
import reset from './reset.sh'
import resume from './resume.sh'
import rival from './rival.sh'
import status from './status.sh'
import upkeep from './upkeep.sh'

export const residentFiles = (software: NodeSoftware) => [
  ...[basics, resume, owner, clusterData, certificate, complaints, http],
  ...[rival, address, upkeep, guard],
  ...[files, dropIn, datastore, ...software.resident, reset],
  ...[status, node],
]
