import pg from "pg";

type Release = (error?: Error | boolean) => void;
type OnConnected = (error: Error | undefined, client: pg.PoolClient | undefined, release: Release) => void;

/**
 * graphile-worker releases its listening connection twice if that is lost while the worker stops. An ordinary pool
 * throws at the second time, where nothing catches it, and that would end the daemon.
 */
export class QueuePool extends pg.Pool {
  override connect(): Promise<pg.PoolClient>;
  override connect(onConnected: OnConnected): void;
  override connect(onConnected?: OnConnected): Promise<pg.PoolClient> | undefined {
    if (!onConnected) return super.connect();
    super.connect((error, client, release) => {
      let isReleased = false;
      onConnected(error, client, (fault) => {
        if (!isReleased) release(fault);
        isReleased = true;
      });
    });
    return undefined;
  }
}
