// The two programs that the script leaves on a machine. Neither holds a secret, or calls the service.
import type { NodeSoftware } from '../../distributions/types.ts'
import { assignments, type Variables, withoutFileWaivers } from '../../lib/shell.ts'
import address from './address.sh'
import clusterData from './cluster-data.sh'
import datastore from './datastore.sh'
import files from './files.sh'
import guard from './guard.sh'
import http from './http.sh'
import owner from './owner.sh'
import reset from './reset.sh'
import resume from './resume.sh'
import rival from './rival.sh'
import upkeep from './upkeep.sh'

const program = (...parts: string[]) => withoutFileWaivers(['#!/bin/sh', ...parts].join('\n')).trim()

export const residentVariables = (software: NodeSoftware): Variables => ({
  KJ_GUARD: program(resume, owner, clusterData, http, rival, address, upkeep, guard),
  KJ_RESET: program(
    assignments({ KJ_SOFTWARE: software.name }),
    resume,
    owner,
    clusterData,
    files,
    datastore,
    software.resetScript,
    reset,
  ),
})
