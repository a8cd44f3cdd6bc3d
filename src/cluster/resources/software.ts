/** The fields of a grant's spec that only some node software reads. */
export const softwareFields = {}
