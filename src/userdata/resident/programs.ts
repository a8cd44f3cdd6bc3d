// The two programs that the script leaves on a machine. Neither holds a secret, or calls the service.
import type { NodeSoftware } from '../../distributions/types.ts'
import { assignments, type Variables, withoutFileWaivers } from '../../lib/shell.ts'
import address from './address.sh'
import datastore from './datastore.sh'
import files from './files.sh'
import guard from './guard.sh'
import owner from './owner.sh'
import reset from './reset.sh'
import resume from './resume.sh'

const program = (...parts: string[]) => withoutFileWaivers(['#!/bin/sh', ...parts].join('\n')).trim()

export const residentVariables = (software: NodeSoftware): Variables => ({
  KJ_GUARD: program(resume, owner, address, guard),
  KJ_RESET: program(
    assignments({ KJ_SOFTWARE: software.name }),
    resume,
    owner,
    files,
    datastore,
    software.resetScript,
    reset,
  ),
})
