// Package bridge is the domain of redobridge and the pipeline that runs on its leader. It imports no driver.
// Applications that only read the topics need package consumer instead.
//
// A [Pipeline] joins three adapters:
//
//   - A [Source] mines redo, and gives each row to a [Feed]. Package oracle has two.
//   - A [Sink] reaches the broker, through one [Link] for each [Epoch]. Package pulsarsink has one.
//   - A [Cluster] hands out the epochs, and keeps a [Replica] of the pipeline's state. Package raftstate has one.
//
// While its node leads, [Pipeline.Lead] gathers the rows into source transactions, turns each committed one into
// events, and sends them in one [Batch] together with the [Checkpoint] that covers them. [Pipeline.Do] carries out an
// operator's [Command], and [Pipeline.Stats] shows the work in hand. [Replay] makes the same events with no broker.
//
// The adapters' errors carry the codes of docs/errors.md, which decide between trying again and stopping.
// docs/architecture.md follows a change through the files, and docs/guarantees.md says why none is lost or repeated.
package bridge
