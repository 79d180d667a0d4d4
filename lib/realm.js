'use strict';

// The classes, and the state behind them, exist once in each realm. A test runner that resets its modules runs
// this package's files again, and the helpers load late: with two sets of classes, they would refuse the first
// set's arrays. So everything above the classes gets them from here.

/** Jest fails a run that loads a file after its test has ended, as work that nobody awaits could. */
// @ts-expect-error Jest gives each module this name.
const mayLoadLater = typeof jest === 'undefined';

function assemble() {
  const { refuseExtraArguments } = require('./arity');
  const { DeviceArray, transform } = require('./array');
  const { setChore } = require('./chore');
  const { Communicator, communicatorId } = require('./communicator');
  const { Device, compileOnDefault, devices, loadBuiltin, loadOnDefault, open, select } = require('./device');
  const { CompileError, CudaError } = require('./errors');
  const { CudaFunction, prepareLaunch } = require('./function');
  const { CudaGraph, isCapturing } = require('./graph');
  const { tagInstances } = require('./handle');
  const { CudaModule } = require('./module');
  const { Resource } = require('./resource');
  const { CudaEvent, CudaStream } = require('./stream');
  const { CudaSurface, CudaTexture } = require('./texture');
  const { promised, turnIfDue } = require('./wait');

  const classes = {
    Device,
    DeviceArray,
    CudaModule,
    CudaFunction,
    CudaStream,
    CudaEvent,
    CudaGraph,
    CudaTexture,
    CudaSurface,
    Communicator,
  };
  refuseExtraArguments(Resource.prototype);
  for (const Class of Object.values(classes)) {
    refuseExtraArguments(Class.prototype);
    tagInstances(Class);
  }
  return {
    classes: { ...classes, CudaError, CompileError },
    forCore: { communicatorId, compileOnDefault, devices, loadOnDefault, open, promised, select, setChore },
    /** These are all that the helpers have beyond the public API. */
    forHelpers: { isCapturing, loadBuiltin, mayLoadLater, prepareLaunch, transform, turnIfDue },
  };
}

const key = Symbol.for(`napi-cuda at ${__dirname}`);
if (!(key in globalThis)) Object.defineProperty(globalThis, key, { value: assemble(), configurable: true });

/** @type {ReturnType<typeof assemble>} */
module.exports = Reflect.get(globalThis, key);
